CFLAGS = -O2

all: server

clean:
	rm -f server

.PHONY: all clean
