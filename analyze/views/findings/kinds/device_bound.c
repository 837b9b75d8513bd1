/* For most of the trace, requests are slow because the device is. */
#include "analyze/views/findings/causes/lasting_latency.h"

#define DEEP 4 /* requests in the device, from which they may be queueing there */

static const char *advise(const struct inquiry *inquiry, const struct load *mean)
{
	if (!mean->service_ns)
		return inquiry_advice_without_service(inquiry);
	if (mean->depth >= DEEP)
		return "Requests are probably queueing inside the device. Compare the rates above "
		       "with its limits (a cloud volume's IOPS and throughput), and submit less at "
		       "a time.";
	return "It is slow with little to do. Check its health (smartctl -a), its path, and what "
	       "else shares it: a RAID rebuild, or other guests.";
}

static int find(struct inquiry *inquiry, void *notes)
{
	struct lasting_latency lasting;
	const struct load *mean = &lasting.mean;
	struct finding *finding;

	(void)notes;
	if (!lasting_latency_find(inquiry->phases, SEAT_DEVICE, HURTFUL_NS, &lasting))
		return 0;
	finding = lasting_latency_report(inquiry, &lasting, true);
	if (!finding)
		return -ENOMEM;
	finding_summary(finding, "On %s, %s of %s took %s on average, %s of it in the device%s.",
			device_title(inquiry->device), class_plurals[lasting.class],
			say_size(mean->sectors).text, say_time(mean->latency_ns).text,
			mean->service_ns ? say_share(mean->service_ns, mean->latency_ns).text
					 : "all",
			mean->service_ns ? "" : " or beneath it");
	finding_advice(finding, advise(inquiry, mean));
	return 0;
}

const struct finding_kind device_bound_kind = {
	.name = "device-bound",
	.about_time = true,
	.find = find,
};
