#include "object/package.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "object/build_id.h"
#include "object/elf_file.h"

#define DPKG_LISTS "/var/lib/dpkg/info"

bool sm_is_system_binary(const char *path)
{
	return (sm_starts_with(path, "/usr/") && !sm_starts_with(path, "/usr/local/") &&
		!sm_starts_with(path, "/usr/src/")) ||
	       sm_starts_with(path, "/lib") || sm_starts_with(path, "/bin/") || sm_starts_with(path, "/sbin/");
}

/* A package may list /usr/lib/x as /lib/x, which is the same file. */
static bool lists(const char *list, const char *path, struct sm_buf *text)
{
	const char *rootless = path + (sm_starts_with(path, "/usr/") ? strlen("/usr") : 0);
	char name[PATH_MAX], line[PATH_MAX + 2];

	snprintf(name, sizeof(name), DPKG_LISTS "/%s", list);
	snprintf(line, sizeof(line), "%s\n", rootless);
	sm_buf_truncate(text, 0);
	sm_buf_puts(text, "\n\n\n\n\n"); /* room to look back in */
	sm_error_free(sm_file_read(name, text));
	for (const char *at = sm_buf_text(text); (at = strstr(at, line)); at++)
		if (at[-1] == '\n' || sm_starts_with(at - strlen("\n/usr"), "\n/usr"))
			return true;
	return false;
}

/* Reading every list takes longer than a small report, so those named like the file or its folder come first. */
static bool find_dpkg_package(const char *path, char package[static NAME_MAX + 1])
{
	DIR *folder = opendir(DPKG_LISTS);
	SM_SCOPED(sm_buf) text = { 0 };
	const char *base = sm_basename(path);
	size_t stem = SM_MIN(strcspn(base, ".-"), 6);

	*package = 0;
	for (int pass = 0; folder && pass < 2 && !*package; pass++, rewinddir(folder)) {
		for (const struct dirent *entry; !*package && (entry = readdir(folder));) {
			const char *name = entry->d_name;
			bool is_likely =
				!strncasecmp(name, base, stem) ||
				(strstr(path, "/gcc/") && (sm_starts_with(name, "g++") || sm_starts_with(name, "cpp")));

			if (is_likely == !pass && sm_ends_with(name, ".list") && lists(name, path, &text))
				snprintf(package, NAME_MAX + 1, "%.*s",
					 (int)SM_MIN(strcspn(name, ":"), strlen(name) - strlen(".list")), name);
		}
	}
	if (folder)
		closedir(folder);
	return *package;
}

/* These few have their symbols in the main archive, and no -dbgsym package. */
static bool add_main_archive_package(struct sm_buf *out, const char *package)
{
	static const char *const versioned[] = { "python3.", "libpython3.", "openjdk-" };

	for (size_t i = 0; i < SM_COUNT(versioned); i++) {
		size_t length = strlen(versioned[i]);

		if (sm_starts_with(package, versioned[i])) {
			length += strspn(package + length, "0123456789");
			sm_buf_printf(out, "%.*s-dbg", (int)length, package);
			return true;
		}
	}
	if (!strcmp(package, "perl-base") || sm_starts_with(package, "libperl5"))
		sm_buf_puts(out, "perl-debug");
	else if (!strcmp(package, "libc6") || sm_starts_with(package, "binutils-") || !strcmp(package, "libbinutils"))
		sm_buf_printf(out, "%s-dbg", package);
	else
		return false;
	return true;
}

/* The server that has what the distribution's own archive of debug packages has, or NULL. */
static const char *debuginfod_server(void)
{
	SM_SCOPED(sm_buf) release = { 0 };

	sm_buf_putc(&release, '\n');
	sm_error_free(sm_file_read("/etc/os-release", &release));
	if (strstr(sm_buf_text(&release), "\nID=debian\n"))
		return "https://debuginfod.debian.net";
	return strstr(sm_buf_text(&release), "\nID=ubuntu\n") ? "https://debuginfod.ubuntu.com" : NULL;
}

static bool asks_debuginfod(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && *urls;
}

static void advise_on_dpkg(struct sm_buf *out, const char *package)
{
	sm_buf_puts(out, "Install ");
	if (!add_main_archive_package(out, package)) {
		const char *server = asks_debuginfod() ? NULL : debuginfod_server();

		sm_buf_printf(out, "%s-dbgsym", package);
		if (server)
			sm_buf_printf(out, ", or set DEBUGINFOD_URLS=%s", server);
	}
	sm_buf_putc(out, '.');
}

/* An rpm has a link for each of its binaries. */
static bool is_from_rpm(const char *build)
{
	char link[PATH_MAX];

	snprintf(link, sizeof(link), "/usr/lib/.build-id/%.2s/%s", build, build + 2);
	return !access(link, F_OK);
}

void sm_advise_on_symbols(struct sm_buf *out, const char *path, const char *build)
{
	char package[NAME_MAX + 1], text[SM_BUILD_ID_TEXT];

	if (!sm_is_system_binary(path)) {
		sm_buf_puts(out, "Use a build of it that is not stripped.");
		return;
	}

	struct sm_build_id installed = sm_elf_file_build_id(path);
	bool is_installed = installed.size > 1 && !strcmp(sm_build_id_text(&installed, text), build);
	if (is_installed && is_from_rpm(build))
		sm_buf_printf(out, "Install its symbols: dnf debuginfo-install $(rpm -qf %s)", path);
	else if (is_installed && find_dpkg_package(path, package))
		advise_on_dpkg(out, package);
	else
		sm_buf_printf(out, "Install its debug package%s.",
			      asks_debuginfod() ? "" : ", or set DEBUGINFOD_URLS to its distribution's server");
}
