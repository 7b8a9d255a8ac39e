#include "base/quota.h"

static _Thread_local struct quota *current;

void quota_apply(struct quota *quota)
{
	current = quota;
}

bool quota_charge(uint64_t bytes)
{
	struct quota *quota = current;

	if (!quota)
		return true;
	quota->exceeded |=
		__builtin_sub_overflow(quota->left, bytes, &quota->left);
	return !quota->exceeded && !(quota->cancelled && *quota->cancelled);
}
