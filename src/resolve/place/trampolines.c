#include "resolve/place/trampolines.h"

#include "kernel/tracefs.h"
#include "resolve/place/usage.h"

/* Each fentry site needs its own program load. */
#define TRAMPOLINE_SITES_MAX 8

/* A trampoline saves the declared arguments only, and on 6.1 only their declared bytes. */
static bool gives_registers(const struct site *site, const struct type *prototype,
			    const struct usage *usage)
{
	struct usage saved = {0};
	uint8_t *at_entry = site->is_return ? saved.bits_at_entry : saved.bits;
	size_t index = 0;

	vec_each(parameter, type_members(prototype))
		at_entry[argument_register(index++)] = type_size(parameter->type) * 8;
	if (site->is_return && !type_is(prototype->target, TYPE_VOID))
		saved.bits[REGISTER_RESULT] = 64;
	for (unsigned reg = 0; reg < CONTEXT_WORD_COUNT; reg++)
		if (usage->bits[reg] > saved.bits[reg] ||
		    usage->bits_at_entry[reg] > saved.bits_at_entry[reg])
			return false;
	return true;
}

static bool has_word_arguments(const struct type *prototype)
{
	vec_each(parameter, type_members(prototype))
		if (type_is_composite(parameter->type) || type_size(parameter->type) > WORD_SIZE)
			return false;
	return !prototype->is_variadic && !type_is_composite(prototype->target) &&
	       type_members(prototype)->count <= ARGUMENT_REGISTER_COUNT;
}

static const char *obstacle_at(struct resolver *resolver, const struct site *site)
{
	struct usage usage = usage_of(site);
	const struct type *prototype = NULL;
	struct btf_types *types;

	if (site->target.module)
		return "it would keep the module from unloading";
	if (resolver->mode.replaces_plans)
		return "a pinned set's filter can ask for any register";
	if (!site->target.at_entry || !site->target.symbol || site->match.is_shared_name)
		return "it is not the entry of a function with a name of its own";
	if (site->spec->maxactive)
		return "it has a maxactive";
	if (succeeded(kernel_types(&resolver->kernel, NULL, &types)))
		prototype = btf_types_function(types, site->target.symbol);
	if (!prototype || !has_word_arguments(prototype))
		return "BTF does not show its arguments to be in registers";
	return usage.has_kernel_stack || !gives_registers(site, prototype, &usage)
		       ? "the spec reads more of the machine than arguments and result"
		       : NULL;
}

/* Under another tracer's kretprobe, fexit would give that one's trampoline as the caller. */
static bool shows_caller(const struct site *site)
{
	return site->is_return && is_printed(site->event);
}

/* Where ftrace owns the start of a function, it has to call the trampoline, and some cannot. */
static bool lacks_direct_calls(struct resolver *resolver)
{
	struct btf_types *types;

	return succeeded(kernel_types(&resolver->kernel, NULL, &types)) &&
	       btf_types_function(types, "ftrace_location") &&
	       !btf_types_function(types, "register_ftrace_direct");
}

struct bprobe_error *choose_trampolines(struct resolver *resolver, struct model *model)
{
	bool is_forced = resolver->via & VIA_FENTRY;
	bool shows_stacks = false;
	size_t count = 0;

	vec_each(site, &model->sites)
		count += is_kernel_code(*site);
	if (!count ||
	    (!is_forced && (count > TRAMPOLINE_SITES_MAX || resolver->via & VIA_KERNEL_ENTRIES)))
		return NULL;
	/* A task that is preempted in an fentry program blocks that program on its CPU. */
	if (!is_forced && (kernel_is_preemptible() || lacks_direct_calls(resolver)))
		return NULL;
	vec_each(site, &model->sites)
		shows_stacks |= usage_of(*site).has_kernel_stack;
	vec_each(each, &model->sites) {
		struct site *site = *each;
		const char *obstacle;

		/* fexit puts a frame of its own into the stacks beneath it. */
		if (!is_kernel_code(site) ||
		    (!is_forced && (shows_caller(site) || (site->is_return && shows_stacks))))
			continue;
		obstacle = obstacle_at(resolver, site);
		if (obstacle && is_forced)
			return error_input("fentry cannot probe %s: %s", site->label, obstacle);
		site->placement.fits_trampoline = !obstacle;
	}
	return NULL;
}
