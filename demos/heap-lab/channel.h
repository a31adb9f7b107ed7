/* How the lab and its HTTP server talk.
 *
 * The server is a program of its own, on glibc's malloc. In the lab's process its buffers, its
 * threads' stacks and whatever a browser had sent would all be roots, and could keep a block alive.
 *
 * They share a socket. The server sends one line: a command, or nothing just to look. The lab
 * answers with two texts, each ending in a zero byte: its complaint, which is empty if all went
 * well, and the whole recording. When either closes the socket, the other ends. */
#ifndef HEAP_LAB_CHANNEL_H
#define HEAP_LAB_CHANNEL_H

/* It lies beside heap-lab. Its one argument is the port, or 0. */
#define SERVER_PROGRAM "heap-lab-server"

/* The server has the socket as its standard input. */
enum { SERVER_CHANNEL = 0 };

#endif
