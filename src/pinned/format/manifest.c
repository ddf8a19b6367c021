#include "pinned/format/manifest.h"

#include "pinned/format/codes.h"

static const char *absolute(struct arena *arena, const char *path)
{
	AUTO_FREE char *resolved =
		path && strchr(path, '/') && *path != '/' ? realpath(path, NULL) : NULL;

	return resolved ? arena_strdup(arena, resolved) : path;
}

struct site_origin origin_of(struct arena *arena, const struct site *site)
{
	const struct stat *file = site->binary ? &site->binary->status : NULL;

	if (!file)
		return (struct site_origin){.target = absolute(arena, site->spec->place.target)};
	return (struct site_origin){.target = absolute(arena, site->binary->path),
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

	vec_each(op, &probe->routine->ops) {
		struct op *copy = vec_push(arena, &pinned.ops, *op);

		if (op->code != OP_MATCH)
			continue;
		copy->operand = pinned.globs.count;
		vec_push(arena, &pinned.globs, compiled->globs.items[op->operand]);
	}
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
	archive_bytes(archive, &probe->plan, offsetof(struct plan, tallies));
	if (probe->plan.action == ACTION_AGGREGATE)
		archive_bytes(archive, probe->plan.tallies, sizeof(probe->plan.tallies));
	archive_texts(archive, &probe->globs);
	archive_each(archive, op, &probe->ops) {
		archive_bytes(archive, op, sizeof(*op));
		archive->is_damaged |= op->code == OP_MATCH && op->operand >= probe->globs.count;
	}
	archive->is_damaged |= probe->site >= model->sites.count;
}

static void archive_link(struct archive *archive, size_t probe_count, struct pinned_link *link)
{
	ARCHIVE_NUMBER(archive, link->id);
	ARCHIVE_NUMBER(archive, link->program_id);
	archive_mechanism(archive, &link->mechanism);
	ARCHIVE_TEXT(archive, link->definition);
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

static void archive_options(struct archive *archive, struct description *description)
{
	archive_each(archive, setting, &description->settings) {
		ARCHIVE_NEEDED_TEXT(archive, setting->name);
		ARCHIVE_NEEDED_TEXT(archive, setting->value);
	}
	archive_scope(archive, &description->scope);
	archive_each(archive, pid, &description->targets)
		*pid = (pid_t)archive_number(archive, *pid);
	ARCHIVE_NUMBER(archive, description->max_keys);
	ARCHIVE_NUMBER(archive, description->max_string);
}

void archive_description(struct archive *archive, struct description *description)
{
	archive_model(archive, description->model, description->compiled);
	archive_each(archive, origin, &description->origins) {
		ARCHIVE_TEXT(archive, origin->target);
		ARCHIVE_NUMBER(archive, origin->device);
		ARCHIVE_NUMBER(archive, origin->inode);
		ARCHIVE_NUMBER(archive, origin->modified);
	}
	archive->is_damaged |= description->origins.count != description->model->sites.count;
	archive_each(archive, probe, &description->probes)
		archive_probe(archive, description->model, probe);
	archive_each(archive, link, &description->links)
		archive_link(archive, description->probes.count, link);
	archive_each(archive, size, &description->entry_sizes)
		ARCHIVE_NUMBER(archive, *size);
	archive_options(archive, description);
}
