#ifndef BASE_CLI_NOTIFY_H
#define BASE_CLI_NOTIFY_H

/*
 * Tell systemd that the service has started, if it asked to be told. This is
 * sd_notify(3)'s datagram; every `add` would pay for loading its library.
 */
void notify_ready(void);

#endif
