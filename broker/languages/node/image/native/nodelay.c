// Node's inspector leaves Nagle's algorithm on, so an answer that follows an event waits 40 ms for an ACK.
// JavaScript cannot reach its socket. Loading this addon turns the delay off for the connections that it accepts.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define DEBUGGERS_ADDRESS 0x7f000002
#define DESCRIPTORS_SEARCHED 256

void *napi_register_module_v1(void *env, void *exports) {
  for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    int on = 1;
    if (getsockname(fd, (struct sockaddr *)&address, &size) == 0 && address.sin_family == AF_INET &&
        address.sin_addr.s_addr == htonl(DEBUGGERS_ADDRESS))
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  return exports;
}
