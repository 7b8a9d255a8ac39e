# An ordinary project, which knows nothing of ctxprof: a small script server
# built on Duktape. Run it from the folder that is to hold the build:
#
#	make -f PATH/TO/THIS/Makefile

DUKTAPE  := /usr/share/duktape
PROGRAMS := $(dir $(MAKEFILE_LIST))../programs

CFLAGS   = -O2
CPPFLAGS = -I$(DUKTAPE)
LDLIBS   = -lm -pthread

vpath %.c $(DUKTAPE) $(PROGRAMS)

all: server

server: duktape.o duktape_work.o
	$(CC) $(LDFLAGS) -o $@ $^ $(LDLIBS)

clean:
	rm -f server duktape.o duktape_work.o

.PHONY: all clean
.NOTPARALLEL:
