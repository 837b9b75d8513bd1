#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "render/document.h"
#include "tests/unit/harness.h"

static const struct column columns[] = {
	{ "name", "name", TYPE_TEXT, 6, .title = "Name" },
	{ "mean_ns", "mean", TYPE_DURATION, 8, .title = "Mean", .path = "time.mean" },
	{ "id", NULL, TYPE_INTEGER, .title = "ID" },
	{ "share", "share", TYPE_SHARE, 5 },
	{ "errors", NULL, TYPE_COUNT, .title = "Failed", .is_optional = true },
	{ 0 },
};

#define ROW(name, time)                                                                            \
	"{\"name\":\"" name "\",\"time\":" time ",\"id\":1234,\"share\":0.5,\"errors\":0}"
#define TWO_ROWS "[" ROW("<b>", "{\"mean\":1500}") "," ROW("fio", "null") "]"

static void show_page(struct document *doc)
{
	document_section(doc, "who", "Who");
	document_table(doc, columns, doc->root, ALL_ROWS);
	prose_note(doc, "Only text.");
	markup(doc, "<hr>");
	document_note(doc, "Run `top`.");
	document_end_section(doc, NULL);
}

static int add_rows(struct table *table, const json_t *root)
{
	struct value values[ARRAY_SIZE(columns) - 1];
	const json_t *row;
	size_t index;

	json_array_foreach(root, index, row) {
		for (size_t i = 0; i < ARRAY_SIZE(values); i++)
			values[i] = column_value(&columns[i], row);
		assert_int_equal(table_add(table, values), 0);
	}
	return 0;
}

/* The text lasts until the next call. */
static const char *render(enum format format, const char *json)
{
	static const struct layout layout = { show_page, columns, ARRAY_SIZE(columns) - 1,
					      add_rows };
	static char buffer[OUTPUT_BUFFER_BYTES];
	struct output output = { buffer, buffer + sizeof(buffer), buffer, -1 };
	json_t *root = json_loads(json, 0, NULL);

	assert_non_null(root);
	assert_int_equal(document_write(&output, format, &layout, root), 0);
	json_decref(root);
	*output.cursor = '\0';
	return buffer;
}

static void test_one_layout_serves_every_format(void **state)
{
	(void)state;
	assert_string_equal(render(FORMAT_TEXT, TWO_ROWS), "\nWho\n"
							   "  name       mean share\n"
							   "  <b>     1.50 us   50%\n"
							   "  fio           -   50%\n"
							   "  Only text.\n"
							   "  Run `top`.\n");
	assert_string_equal(render(FORMAT_CSV, TWO_ROWS), "name,mean_ns,id,share,errors\n"
							  "<b>,1500,1234,0.5,0\n"
							  "fio,,1234,0.5,0\n");
	assert_non_null(
		strstr(render(FORMAT_HTML, TWO_ROWS),
		       "<th class=\"text\">Name<th>Mean<th>ID<tbody>\n"
		       "<tr><td class=\"text\">&#60;b&#62;<td data-value=\"1500\">1.50 us<td "
		       "data-value=\"1234\">1234\n"
		       "<tr><td class=\"text\">fio<td>-<td data-value=\"1234\">1234\n"
		       "</table></div>\n<hr><p class=\"note\">Run <code>top</code>.</p>\n"));
	assert_non_null(strstr(render(FORMAT_JSON, TWO_ROWS), "\"mean\": 1500"));
}

/* Each of these characters takes two columns, and the column has six. */
static void test_wide_text_is_padded_and_cut_by_its_width(void **state)
{
	(void)state;
	assert_non_null(strstr(
		render(FORMAT_TEXT, "[" ROW("数据", "null") "," ROW("数据库", "null") "," ROW(
					    "数据库进", "null") "]"),
		"  数据          -   50%\n"
		"  数据库        -   50%\n"
		"  数据~         -   50%\n"));
}

static bool aborts(enum format format, const char *json)
{
	pid_t child = fork();
	int status;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		render(format, json);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

static void test_a_wrong_key_aborts_in_every_format_that_reads_keys(void **state)
{
	static const enum format formats[] = { FORMAT_TEXT, FORMAT_CSV, FORMAT_HTML };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		assert_false(aborts(formats[i], "[" ROW("fio", "{\"mean\":null}") "]"));
		assert_true(aborts(formats[i], "[" ROW("fio", "{\"maen\":1}") "]"));
		assert_true(aborts(formats[i], "[" ROW("fio", "{\"mean\":\"1\"}") "]"));
		/* Text does not show "id", and HTML does not show "share". */
		assert_true(aborts(formats[i],
				   "[{\"name\":null,\"time\":null,\"errors\":0,\"id\":1}]"));
		assert_true(aborts(formats[i],
				   "[{\"name\":null,\"time\":null,\"errors\":0,\"share\":1}]"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_one_layout_serves_every_format),
		cmocka_unit_test(test_wide_text_is_padded_and_cut_by_its_width),
		cmocka_unit_test(test_a_wrong_key_aborts_in_every_format_that_reads_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
