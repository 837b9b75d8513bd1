/* trace-cmd's trace.dat, read in a child process: libtracecmd can crash or spin on damage. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/import/tracedat/convert.h"

#define SIGNATURE "\x17\x08\x44tracing"

static bool recognises(const uint8_t *bytes, size_t length)
{
	return length >= strlen(SIGNATURE) && !memcmp(bytes, SIGNATURE, strlen(SIGNATURE));
}

#ifdef HAVE_LIBTRACECMD

/* The child's processor time is limited, to far more than any undamaged file needs. */
#define MIN_CPU_SECONDS 10
#define BYTES_PER_CPU_SECOND (64 * 1024)

struct tracedat_reader {
	struct source source;
	const struct input *input;
	pid_t child;
	FILE *messages;
	bool has_ended;
	struct batch_builder builder;
};

static int copy_content(const struct input *input, FILE *copy, struct error *error)
{
	struct stream *stream = input->stream;
	int result = 0;

	while (!result && stream_length(stream) &&
	       fwrite(stream->at, stream_length(stream), 1, copy)) {
		stream->at = stream->end;
		result = stream_await(stream, 1, input->pipe_wait, error);
	}
	if (!result && (ferror(copy) || fflush(copy)))
		return error_set(error, errno,
				 "cannot make a temporary copy of %s: %s; give it as a plain file",
				 input->name, strerror(errno));
	return result;
}

/* Returns a descriptor. The library seeks, so what is piped or compressed is copied to a file. */
static int open_content(const struct input *input, struct error *error)
{
	const struct file_stream *file = input->file;
	FILE *copy;
	int result;

	if (input->stream == &file->stream && file->path && !file->is_pipe) {
		result = open(file->path, O_RDONLY | O_CLOEXEC);
		return result >= 0 ? result
				   : error_set(error, errno, "cannot open %s: %s", file->path,
					       strerror(errno));
	}
	copy = tmpfile();
	if (!copy)
		return error_set(error, errno, "cannot make a temporary copy of %s: %s",
				 input->name, strerror(errno));
	result = copy_content(input, copy, error);
	if (!result && (result = dup(fileno(copy))) < 0)
		result = -errno;
	fclose(copy);
	return result;
}

static _Noreturn void run_child(int content, const int ends[2])
{
	rlim_t seconds = MIN_CPU_SECONDS + lseek(content, 0, SEEK_END) / BYTES_PER_CPU_SECOND;
	int nowhere = open("/dev/null", O_WRONLY);
	FILE *output = fdopen(ends[1], "w");

	close(ends[0]);
	/* The child ends at its next write if the parent has gone. */
	signal(SIGPIPE, SIG_DFL);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ seconds, seconds });
	if (output && !lseek(content, 0, SEEK_SET))
		tracedat_convert(content, output);
	_exit(0);
}

static int start_child(struct tracedat_reader *reader, int content)
{
	int ends[2], result;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	reader->child = fork();
	if (!reader->child)
		run_child(content, ends);
	reader->messages = reader->child > 0 ? fdopen(ends[0], "r") : NULL;
	result = reader->messages ? 0 : -errno;
	if (result)
		close(ends[0]);
	close(ends[1]);
	return result;
}

static bool is_sound(const struct tracedat_message *message)
{
	uint32_t row = 0;

	while (row < message->tracepoint && tracepoints[row].name)
		row++;
	return message->kind <= TRACEDAT_END && tracepoints[row].name &&
	       message->hit.cpu < CPU_LIMIT;
}

static int take_message(struct tracedat_reader *reader, struct error *error)
{
	struct tracedat_message message;

	if (!fread(&message, sizeof(message), 1, reader->messages) || !is_sound(&message)) {
		if (ferror(reader->messages) && errno == EINTR)
			return error_set(error, EINTR, "interrupted");
		return error_set(error, EBADMSG,
				 "%s is a trace.dat that libtracecmd cannot read: it is damaged, "
				 "cut short or too new; if `trace-cmd report` prints it, give that "
				 "text instead",
				 reader->input->name);
	}
	if (message.kind == TRACEDAT_HIT)
		return batch_add_hit(&reader->builder, &tracepoints[message.tracepoint],
				     &message.hit);
	if (message.kind == TRACEDAT_LOSS)
		batch_add_loss(&reader->builder, message.hit.cpu, message.count);
	else
		batch_finish(&reader->builder);
	reader->has_ended = message.kind == TRACEDAT_END;
	if (reader->has_ended && message.count && !reader->builder.latest_ns)
		warnings_add(reader->input->warnings, "passed-over",
			     "%s: none of its events is a block event; record with `trace-cmd "
			     "record -e block`",
			     reader->input->name);
	return 0;
}

static int read_events(struct source *source, const struct event **events, struct error *error)
{
	struct tracedat_reader *reader = container_of(source, struct tracedat_reader, source);
	int result = 0;

	batch_start(&reader->builder);
	while (!result && !reader->has_ended && batch_has_room(&reader->builder))
		result = take_message(reader, error);
	*events = reader->builder.events;
	return result ? result : (int)reader->builder.count;
}

static void free_reader(struct source *source)
{
	struct tracedat_reader *reader = container_of(source, struct tracedat_reader, source);

	if (reader->messages)
		fclose(reader->messages);
	if (reader->child > 0) {
		kill(reader->child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(reader->child, NULL, 0));
	}
	batch_builder_free(&reader->builder);
	free(reader);
}

static int open_reader(struct source **source, struct input *input, struct error *error)
{
	int content = open_content(input, error), result = -ENOMEM;
	struct tracedat_reader *reader;

	if (content < 0)
		return content;
	reader = calloc(1, sizeof(*reader));
	if (reader) {
		reader->source = (struct source){ read_events, free_reader };
		reader->input = input;
		result = start_child(reader, content);
		if (result)
			free_reader(&reader->source);
		else
			*source = &reader->source;
	}
	close(content);
	return result;
}

#else

static int open_reader(struct source **source, struct input *input, struct error *error)
{
	(void)source;
	return error_set(
		error, ENOTSUP,
		"%s is a trace.dat, and this ioparse was built without libtracecmd; give it the "
		"output of `trace-cmd report -t` instead",
		input->name);
}

#endif

const struct reader tracedat_reader = { recognises, open_reader };
