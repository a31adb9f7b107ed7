// Loses three blocks of 40 bytes in C, and ends as every Go program does: by its own system call.
package main

/*
#include <stdlib.h>
static void *volatile sink;
static void lose(void) { sink = malloc(40); sink = NULL; }
*/
import "C"
import "os"

func main() {
	for i := 0; i < 3; i++ {
		C.lose()
	}
	os.Exit(5)
}
