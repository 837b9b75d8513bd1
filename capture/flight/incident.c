#include "capture/flight/incident.h"

#include "base/util.h"

#define MIN_QUIET_NS NS_PER_S

bool trouble_add(struct trouble *trouble, const char *reason, uint64_t from_ns, uint64_t until_ns)
{
	bool is_first = !trouble->reason;

	if (is_first)
		*trouble = (struct trouble){ reason, from_ns };
	trouble->last_ns = MAX(trouble->last_ns, until_ns);
	return is_first;
}

bool trouble_add_delay(struct trouble *trouble, const char *reason, uint64_t from_ns,
		       uint64_t now_ns, bool has_ended)
{
	if (now_ns - from_ns < MAX_HANG_NS)
		return trouble_add(trouble, reason, from_ns, now_ns);
	return has_ended && trouble_add(trouble, reason, now_ns, now_ns);
}

bool incident_add(struct incident *incident, const struct trouble *trouble)
{
	if (incident->trouble.reason) {
		incident->trouble.last_ns = MAX(incident->trouble.last_ns, trouble->last_ns);
		return false;
	}
	incident->trouble = *trouble;
	incident->dumps = 0;
	return true;
}

/* A request that follows a slow one shows as slow only once it has passed the limit itself. */
static uint64_t quiet_at_ns(const struct incident *incident)
{
	return incident->trouble.last_ns + incident->limit_ns +
	       MAX(incident->after_ns, MIN_QUIET_NS);
}

enum dump_kind incident_next_dump(const struct incident *incident, uint64_t *due_ns)
{
	if (!incident->trouble.reason)
		return DUMP_NONE;
	if (!incident->dumps) {
		*due_ns = incident->trouble.first_ns + incident->after_ns;
		return DUMP_START;
	}
	*due_ns = quiet_at_ns(incident);
	/* The event that makes a dump due is not in it, though the dump ends at its time. */
	return incident->dumps == 1 && incident->trouble.last_ns >= incident->dumped_until_ns
		       ? DUMP_END
		       : DUMP_NONE;
}

void incident_count_dump(struct incident *incident, uint64_t until_ns)
{
	incident->dumps++;
	incident->dumped_until_ns = until_ns;
}

bool incident_close(struct incident *incident, uint64_t now_ns, bool is_hanging)
{
	uint64_t due_ns;
	enum dump_kind next = incident_next_dump(incident, &due_ns);

	if (!incident->trouble.reason || now_ns < quiet_at_ns(incident) || next == DUMP_START ||
	    (next == DUMP_END && !is_hanging))
		return false;
	if (!is_hanging)
		incident->previous_end_ns = incident->trouble.last_ns;
	incident->trouble.reason = NULL;
	return true;
}
