#include "pinned/format/manifest.h"

#include "bpf/abi/config.h"
#include "pinned/format/codes.h"

/* Version 1 starts with a count, which is never this large. Any later one starts with this plus its
 * number. */
#define VERSION_BASE (1ull << 32)
#define UP_TO(last) (BIT(last) * 2 - 1)

/* What every program of version 1 has beyond its own instructions. */
static const struct abilities first_abilities = {
	.opcodes = BIT(OP_CONSTANT) | BIT(OP_CONTEXT) | BIT(OP_BUILTIN) | BIT(OP_UNAVAILABLE) |
		   BIT(OP_LOAD) | BIT(OP_BITS) | BIT(OP_COMPUTE) | BIT(OP_COMPUTE_CONSTANT) |
		   BIT(OP_TEXT) | BIT(OP_BOUNDED_TEXT) | BIT(OP_BYTES) | BIT(OP_MATCH) |
		   BIT(OP_SAME_TEXT) | BIT(OP_SAVED_VALUE) | BIT(OP_SAVED_SPAN) |
		   BIT(OP_SAVED_ADDRESS) | BIT(OP_FILTER) | BIT(OP_MODULE_SYMBOL),
	.builtins = UP_TO(BUILTIN_CALLER),
	.operators = UP_TO(ALU_EITHER)};

struct abilities abilities_needed_by(const struct pinned_probe *probe)
{
	struct abilities needed = {0};

	/* A damaged manifest can have any number here. */
	vec_each(insn, &probe->insns) {
		needed.opcodes |= BIT(insn->code & 63);
		needed.builtins |= insn->code == OP_BUILTIN ? BIT(insn->builtin & 63) : 0;
		needed.operators |= IS_ONE_OF(insn->code, OP_COMPUTE, OP_COMPUTE_CONSTANT)
					    ? BIT(insn->alu & 63)
					    : 0;
	}
	return needed;
}

static void set_abilities(struct pinned_probe *probe, struct abilities of_any_program)
{
	probe->abilities = abilities_needed_by(probe);
	probe->abilities.opcodes |= of_any_program.opcodes;
	probe->abilities.builtins |= of_any_program.builtins;
	probe->abilities.operators |= of_any_program.operators;
}

static const char *absolute(struct arena *arena, const char *path)
{
	AUTO_FREE char *resolved =
		path && strchr(path, '/') && *path != '/' ? realpath(path, NULL) : NULL;

	return resolved ? arena_strdup(arena, resolved) : path;
}

struct site_origin origin_of(struct arena *arena, const struct site *site)
{
	const struct stat *file = site->target.binary ? &site->target.binary->status : NULL;

	if (!file)
		return (struct site_origin){.target = absolute(arena, site->match.place->target)};
	return (struct site_origin){.target = absolute(arena, site->target.binary->path),
				    .device = file->st_dev,
				    .inode = file->st_ino,
				    .modified = file->st_mtim.tv_sec * 1000000000ull +
						file->st_mtim.tv_nsec};
}

struct pinned_probe describe_probe(struct arena *arena, const struct compiled *compiled,
				   const struct probe *probe)
{
	struct pinned_probe pinned = {.site = probe->site->index,
				      .is_for_entry = probe->is_for_entry,
				      .plan = probe->routine->plan};

	vec_each(insn, &probe->routine->insns) {
		struct insn *copy = vec_push(arena, &pinned.insns, *insn);

		if (insn->code != OP_MATCH)
			continue;
		copy->operand = pinned.globs.count;
		vec_push(arena, &pinned.globs, compiled->globs.items[insn->operand]);
	}
	set_abilities(&pinned, (struct abilities){.opcodes = PREDICATE_OPCODES | BIT(OP_CONTEXT),
						  .builtins = UP_TO(LAST_BUILTIN),
						  .operators = UP_TO(LAST_ALU)});
	return pinned;
}

static void archive_texts(struct archive *archive, string_vec *texts)
{
	archive_each(archive, text, texts)
		ARCHIVE_NEEDED_TEXT(archive, *text);
}

static void archive_probe(struct archive *archive, const struct model *model,
			  struct pinned_probe *probe)
{
	ARCHIVE_NUMBER(archive, probe->site);
	ARCHIVE_NUMBER(archive, probe->is_for_entry);
	archive_bytes(archive, &probe->plan, offsetof(struct plan, accumulators));
	if (probe->plan.action == ACTION_AGGREGATE || probe->plan.action == ACTION_NONE)
		archive_bytes(archive, probe->plan.accumulators, sizeof(probe->plan.accumulators));
	archive_texts(archive, &probe->globs);
	archive_each(archive, insn, &probe->insns) {
		archive_bytes(archive, insn, sizeof(*insn));
		archive->is_damaged |=
			insn->code == OP_MATCH && insn->operand >= probe->globs.count;
	}
	if (archive->version == 1) {
		set_abilities(probe, first_abilities);
	} else {
		ARCHIVE_NUMBER(archive, probe->abilities.opcodes);
		ARCHIVE_NUMBER(archive, probe->abilities.builtins);
		ARCHIVE_NUMBER(archive, probe->abilities.operators);
	}
	archive->is_damaged |= probe->site >= model->sites.count;
}

static void archive_link(struct archive *archive, size_t probe_count, struct pinned_link *link)
{
	ARCHIVE_NUMBER(archive, link->id);
	ARCHIVE_NUMBER(archive, link->program_id);
	archive_mechanism(archive, &link->mechanism);
	ARCHIVE_TEXT(archive, link->dynamic_event);
	ARCHIVE_NUMBER(archive, link->missed_before);
	archive_each(archive, probe, &link->probes)
		archive->is_damaged |= ARCHIVE_NUMBER(archive, *probe) >= probe_count;
}

static void archive_scope(struct archive *archive, struct task_scope *scope)
{
	archive_each(archive, tid, &scope->tids)
		ARCHIVE_NUMBER(archive, *tid);
	archive_each(archive, uid, &scope->uids)
		ARCHIVE_NUMBER(archive, *uid);
	archive_each(archive, cgroup, &scope->cgroups)
		ARCHIVE_NUMBER(archive, *cgroup);
	archive_texts(archive, &scope->comms);
}

static void archive_options(struct archive *archive, struct manifest *manifest)
{
	archive_each(archive, setting, &manifest->settings) {
		ARCHIVE_NEEDED_TEXT(archive, setting->name);
		ARCHIVE_NEEDED_TEXT(archive, setting->value);
	}
	archive_scope(archive, &manifest->scope);
	archive_each(archive, pid, &manifest->targets)
		*pid = (pid_t)archive_number(archive, *pid);
	ARCHIVE_NUMBER(archive, manifest->max_keys);
	ARCHIVE_NUMBER(archive, manifest->max_string);
}

static void archive_version(struct archive *archive)
{
	const uint8_t *start = archive->at;
	uint64_t first = archive_number(archive, VERSION_BASE + MANIFEST_VERSION);

	archive->version = first > VERSION_BASE ? first - VERSION_BASE : 1;
	archive->is_damaged |= archive->version > MANIFEST_VERSION;
	if (first <= VERSION_BASE)
		archive->at = start;
}

void archive_manifest(struct archive *archive, struct manifest *manifest)
{
	archive_version(archive);
	archive_model(archive, manifest->model, manifest->compiled);
	archive_each(archive, origin, &manifest->origins) {
		ARCHIVE_TEXT(archive, origin->target);
		ARCHIVE_NUMBER(archive, origin->device);
		ARCHIVE_NUMBER(archive, origin->inode);
		ARCHIVE_NUMBER(archive, origin->modified);
	}
	archive->is_damaged |= manifest->origins.count != manifest->model->sites.count;
	archive_each(archive, probe, &manifest->probes)
		archive_probe(archive, manifest->model, probe);
	archive_each(archive, link, &manifest->links)
		archive_link(archive, manifest->probes.count, link);
	archive_each(archive, size, &manifest->entry_sizes)
		ARCHIVE_NUMBER(archive, *size);
	archive_options(archive, manifest);
}
