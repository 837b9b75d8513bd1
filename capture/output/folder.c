#include "capture/output/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "capture/output/sink.h"

struct made_file {
	char *name;
	struct label hidden_name; /* empty once it has been published */
};

struct output_folder {
	char *path;
	int fd;
	bool is_new, is_published;
	unsigned hidden_names;
	struct made_file *files;
	size_t count, capacity;
};

/* Some file systems have no owners, so callers ignore a failure. */
static bool give_to_sudo_user(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	return user && group && !geteuid() && !parse_count(user, UINT32_MAX, &uid) &&
	       !parse_count(group, UINT32_MAX, &gid) && !fchown(fd, uid, gid);
}

static const char *cure_for(int code)
{
	switch (code) {
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "; make room or write elsewhere, and see --max-size and --compress";
	case EACCES:
	case EPERM:
	case EROFS:
		return "; choose another folder with -D";
	case ENOENT:
		return "; create the folder first";
	case EISDIR:
	case ENAMETOOLONG:
		return "; choose another name with -o";
	default:
		return "";
	}
}

int output_folder_failure(const struct output_folder *folder, int code, const char *doing,
			  const char *name, struct error *error)
{
	bool is_here = !strcmp(folder->path, ".");

	return error_set(error, code, "cannot %s %s%s%s: %s%s", doing, is_here ? "" : folder->path,
			 is_here ? "" : "/", name, strerror(code), cure_for(code));
}

int output_folder_open(struct output_folder **opened, const char *path, bool may_create,
		       struct error *error)
{
	struct output_folder *folder = calloc(1, sizeof(*folder));
	int code;

	if (!folder || !(folder->path = strdup(path))) {
		free(folder);
		return -ENOMEM;
	}
	folder->is_new = may_create && !mkdir(path, 0755);
	code = may_create && !folder->is_new && errno != EEXIST ? errno : 0;
	folder->fd =
		open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (folder->is_new ? O_NOFOLLOW : 0));
	if (folder->fd < 0) {
		code = code ?: errno;
		output_folder_free(folder);
		return error_set(error, code, "cannot write in %s: %s%s", path, strerror(code),
				 cure_for(code));
	}
	if (folder->is_new)
		give_to_sudo_user(folder->fd);
	*opened = folder;
	return 0;
}

void output_folder_free(struct output_folder *folder)
{
	if (!folder)
		return;
	for (struct made_file *file = folder->files; folder->count--; file++) {
		if (file->hidden_name.text[0])
			unlinkat(folder->fd, file->hidden_name.text, 0);
		free(file->name);
	}
	if (folder->is_new && !folder->is_published)
		rmdir(folder->path);
	if (folder->fd >= 0)
		close(folder->fd);
	free(folder->files);
	free(folder->path);
	free(folder);
}

const char *output_folder_path(const struct output_folder *folder)
{
	return folder->path;
}

int output_folder_descriptor(const struct output_folder *folder)
{
	return folder->fd;
}

/* Finds out now what would make the rename fail later. */
static int check_name(const struct output_folder *folder, const char *name)
{
	struct stat status;

	if (fstatat(folder->fd, name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	return S_ISDIR(status.st_mode) ? -EISDIR : 0;
}

static int create_hidden(struct output_folder *folder, struct label *name)
{
	int fd;

	do {
		snprintf(name->text, sizeof(name->text), ".iocap-%d-%u", getpid(),
			 folder->hidden_names++);
		fd = openat(folder->fd, name->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (fd < 0 && errno == EEXIST);
	if (fd < 0)
		return -errno;
	give_to_sudo_user(fd);
	return fd;
}

static int publish_file(const struct output_folder *folder, struct made_file *file)
{
	if (file->hidden_name.text[0] &&
	    renameat(folder->fd, file->hidden_name.text, folder->fd, file->name))
		return -errno;
	file->hidden_name.text[0] = '\0';
	return 0;
}

static int create_with(struct output_folder *folder, const char *name, const char *text,
		       size_t length)
{
	struct made_file file = { strdup(name) };
	int result = array_reserve(folder->files, folder->capacity, folder->count + 1), fd;

	result = result ?: file.name ? check_name(folder, name) : -ENOMEM;
	fd = result ?: create_hidden(folder, &file.hidden_name);
	if (fd < 0) {
		free(file.name);
		return fd;
	}
	folder->files[folder->count++] = file;
	result = write_fully(fd, text, length);
	if (!result && folder->is_published)
		result = publish_file(folder, &folder->files[folder->count - 1]);
	if (result)
		close(fd);
	return result ?: fd;
}

int output_folder_create(struct output_folder *folder, const char *name, struct error *error)
{
	int fd = create_with(folder, name, NULL, 0);

	return fd < 0 ? output_folder_failure(folder, -fd, "create", name, error) : fd;
}

int output_folder_replace(struct output_folder *folder, const char *name, const char *text,
			  size_t length, struct error *error)
{
	int fd = create_with(folder, name, text, length);

	if (fd < 0 || close(fd))
		return output_folder_failure(folder, fd < 0 ? -fd : errno, "write", name, error);
	return 0;
}

int output_folder_publish(struct output_folder *folder, struct error *error)
{
	folder->is_published = true;
	for (size_t i = 0; i < folder->count; i++) {
		int result = publish_file(folder, &folder->files[i]);

		if (result)
			return output_folder_failure(folder, -result, "create",
						     folder->files[i].name, error);
	}
	return 0;
}

bool output_folder_has_made(const struct output_folder *folder, const char *name)
{
	for (size_t i = 0; i < folder->count; i++)
		if (!strcmp(folder->files[i].name, name))
			return true;
	return false;
}

const char *output_folder_made_file(const struct output_folder *folder, size_t index)
{
	return index < folder->count ? folder->files[index].name : NULL;
}

void output_folder_remove_made(struct output_folder *folder)
{
	for (size_t i = 0; i < folder->count; i++)
		if (!folder->files[i].hidden_name.text[0])
			unlinkat(folder->fd, folder->files[i].name, 0);
}
