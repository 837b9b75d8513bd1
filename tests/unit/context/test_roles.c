/* Which part of a process's title is kept. The titles are those that the real servers set. */
#include "capture/context/procfs.h"
#include "tests/unit/harness.h"

static void assert_role(const char *title, const char *expected)
{
	char role[ROLE_BYTES];

	role_from_title(title, role);
	assert_string_equal(role, expected);
}

static void the_roles_of_servers_are_kept(void **state)
{
	(void)state;
	assert_role("postgres: checkpointer ", "postgres: checkpointer");
	assert_role("postgres: 15/main: background writer ", "postgres: background writer");
	assert_role("postgres: archiver last was 000000010000000000000007", "postgres: archiver");
	assert_role("nginx: cache manager process", "nginx: cache manager process");
	assert_role("php-fpm: pool www", "php-fpm: pool");
	assert_role("redis-rdb-bgsave 10.1.2.3:6379", "redis-rdb-bgsave");
}

static void a_backend_loses_its_user_address_and_query(void **state)
{
	(void)state;
	assert_role("postgres: alice shop 10.1.2.3(50422) UPDATE", "postgres: backend");
	assert_role("postgres: 15/main: alice shop [local] idle", "postgres: backend");
	assert_role("postgres: archiver shop ::1(50422) idle", "postgres: backend");
	assert_role("postgres: walsender bob 10.1.2.3(4711) streaming 0/3", "postgres: walsender");
	assert_role("postgres: autovacuum worker payroll", "postgres: autovacuum worker");
}

static void arguments_are_never_kept(void **state)
{
	(void)state;
	assert_role("nginx: master process /usr/sbin/nginx -g secret", "nginx: master process");
	assert_role("app: worker --password=hunter2", "app: worker");
	assert_role("app: worker=hunter2", "");
	assert_role("sshd: alice@pts/0", "");
	assert_role("mysql -phunter2: worker", "");
	assert_role("/usr/lib/postgresql/15/bin/postgres", "");
	assert_role("postgres: ", "");
	assert_role("", "");
}

static void a_long_title_is_cut_between_words(void **state)
{
	(void)state;
	assert_role("a: scheduler scheduler scheduler scheduler scheduler scheduler scheduler",
		    "a: scheduler scheduler scheduler scheduler scheduler scheduler");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_roles_of_servers_are_kept),
		cmocka_unit_test(a_backend_loses_its_user_address_and_query),
		cmocka_unit_test(arguments_are_never_kept),
		cmocka_unit_test(a_long_title_is_cut_between_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
