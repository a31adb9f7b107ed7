/* Something for the host to find. */
int answer = 42;
