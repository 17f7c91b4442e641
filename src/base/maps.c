#include "base/maps.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

/* start-end rwxp offset major:minor inode path */
static bool parse_line(char *line, struct sm_maps_entry *entry)
{
	entry->start = strtoull(line, &line, 16);
	entry->end = strtoull(line + !!*line, &line, 16);
	if (strlen(line) < sizeof(" rwxp"))
		return false;
	entry->protection =
		(line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0) | (line[3] == 'x' ? PROT_EXEC : 0);
	entry->is_shared = line[4] == 's';
	entry->offset = strtoull(line + strlen(" rwxp"), &line, 16);
	entry->major = (uint32_t)strtoul(line, &line, 16);
	entry->minor = (uint32_t)strtoul(line + !!*line, &line, 16);
	entry->inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	entry->path = *line && !sm_starts_with(line, "[anon:") ? line : "//anon";
	return true;
}

struct sm_error *sm_maps_parse(struct sm_maps *maps)
{
	struct sm_maps_entry entry;

	for (char *rest = maps->text.data, *line; (line = strsep(&rest, "\n"));)
		if (parse_line(line, &entry))
			SM_TRY(sm_vec_push(&maps->entries, entry));
	return NULL;
}

struct sm_error *sm_maps_read(int shown, struct sm_maps *maps)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", shown);
	sm_error_free(sm_file_read(path, &maps->text));
	return sm_maps_parse(maps);
}

const struct sm_maps_entry *sm_maps_find(const struct sm_maps *maps, uint64_t address)
{
	sm_vec_each (entry, &maps->entries)
		if (entry->start <= address && address < entry->end)
			return entry;
	return NULL;
}

const struct sm_maps_entry *sm_maps_first_of(const struct sm_maps *maps, const struct sm_maps_entry *entry)
{
	const struct sm_maps_entry *first = maps->entries.items;

	while (first->inode != entry->inode || strcmp(first->path, entry->path) != 0)
		first++;
	return first;
}

/* By name first, as looking at a file on a server that is down would hang. */
static bool leads_to(const char *link, const struct sm_maps_entry *entry)
{
	char target[PATH_MAX] = "";
	struct stat status;

	return readlink(link, target, sizeof(target) - 1) > 0 && !strcmp(target, entry->path) && !stat(link, &status) &&
	       status.st_ino == entry->inode;
}

struct sm_maps_route sm_maps_route_to(int shown, const struct sm_maps_entry *entry)
{
	struct sm_maps_route route;
	bool is_found = false;

	snprintf(route.path, sizeof(route.path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, shown, entry->start,
		 entry->end);
	if (!access(route.path, R_OK))
		return route;
	snprintf(route.path, sizeof(route.path), "/proc/%d/fd", shown);

	DIR *descriptors = opendir(route.path);
	for (const struct dirent *each; descriptors && !is_found && (each = readdir(descriptors));) {
		snprintf(route.path, sizeof(route.path), "/proc/%d/fd/%.16s", shown, each->d_name);
		is_found = leads_to(route.path, entry);
	}
	if (descriptors)
		closedir(descriptors);
	return is_found ? route : (struct sm_maps_route){ "" };
}

int sm_maps_open_memory(int shown)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", shown);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void sm_maps_clear(struct sm_maps *maps)
{
	sm_buf_clear(&maps->text);
	sm_vec_clear(&maps->entries);
}
