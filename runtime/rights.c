#include "runtime/rights.h"

static unsigned lost;

bool rt_may(enum rt_right right)
{
	return !(__atomic_load_n(&lost, __ATOMIC_ACQUIRE) & right);
}

void rt_rights_keep(unsigned rights)
{
	__atomic_fetch_or(&lost, ~rights, __ATOMIC_SEQ_CST);
}
