/* Prometheus's text format. Names are given without their "ctxprof_". */
#ifndef INGEST_METRICS_H
#define INGEST_METRICS_H

#include "ingest/daemon.h"

#include <stdio.h>

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

/*
 * The name says what a metric is: a counter ends in "_total", and one with
 * "_seconds" in it takes its value in nanoseconds.
 */
void metric(FILE *out, const char *name, const char *help, uint64_t value);

/* The same in two steps, for several samples. `value` needs no escaping. */
void metric_head(FILE *out, const char *name, const char *help);
void metric_sample(FILE *out, const char *name, const char *label,
		   const char *value, uint64_t count);

/* Of durations. A zeroed one is empty, and any thread may add to it. */
struct metric_histogram_data {
	_Atomic uint64_t buckets[13];
	_Atomic uint64_t sum;
};

void histogram_add(struct metric_histogram_data *histogram, uint64_t duration);
void metric_histogram(FILE *out, const char *name, const char *help,
		      const struct metric_histogram_data *histogram);

/* Those of the daemon, its spool, its store and its process. */
void metrics_of_daemon(struct ingest_daemon *daemon, FILE *out);

#endif
