#include "runtime/sample.h"

#include <string.h>
#include <sys/auxv.h>

#include "runtime/identity.h"

void rt_sample_enable(struct rt_settings *settings, uint64_t rate)
{
	uint64_t unset = RT_UNLIMITED;

	compare_exchange(&settings->sample, &unset, rate);
	if (!exchange(&settings->sampling, true))
		rt_sample_reseed(settings);
}

/* The kernel's random bytes tell hosts apart, and the rest a parent's children.
 */
void rt_sample_reseed(struct rt_settings *settings)
{
	uint64_t random[2];

	if (!settings->sampling)
		return;
	memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
	settings->salt = hash_mix(
		hash_mix(random[0] ^ random[1], (uint64_t)rt_process_id()),
		rt_now() + fetch_add(&rt_family()->ids, 1));
}
