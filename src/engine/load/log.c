#include "engine/load/log.h"

#include <bpf/libbpf.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned loading_threads;
static _Atomic libbpf_print_fn_t host_logger;
static _Thread_local const struct engine_options *loading_for;

static int print_loader_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
	libbpf_print_fn_t host = host_logger;
	AUTO_FREE char *text = NULL;

	if (!loading_for)
		return host ? host(level, format, arguments) : 0;
	if (loading_for->shows_loader_log && level != LIBBPF_DEBUG &&
	    vasprintf(&text, format, arguments) >= 0)
		notify(loading_for->notices, "%s", text);
	return 0;
}

void take_loader_log(const struct engine_options *options)
{
	libbpf_print_fn_t found;

	loading_for = options;
	pthread_mutex_lock(&lock);
	loading_threads++;
	found = libbpf_set_print(print_loader_log);
	if (found != print_loader_log)
		host_logger = found;
	pthread_mutex_unlock(&lock);
}

void return_loader_log(void)
{
	pthread_mutex_lock(&lock);
	if (!--loading_threads) {
		libbpf_print_fn_t found = libbpf_set_print(host_logger);

		/* The host has set another logger meanwhile. */
		if (found != print_loader_log)
			libbpf_set_print(found);
	}
	pthread_mutex_unlock(&lock);
	loading_for = NULL;
}

struct bprobe_error *with_loader_log(struct engine *engine,
				     struct bprobe_error *(*load)(struct engine *))
{
	struct bprobe_error *error;

	take_loader_log(engine->options);
	error = load(engine);
	return_loader_log();
	return error;
}
