/* A small program in two folders, with what makes PGO hard to get right. */
#ifndef PRICE_H
#define PRICE_H

#define NOINLINE __attribute__((noinline))

unsigned price_of(unsigned item);
unsigned discount(unsigned price);
unsigned same_label(unsigned item);

#endif
