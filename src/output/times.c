/* The time of a hit or an interval, as --time asks for it. */
#include <time.h>

#include "output/printer.h"

#define SECOND 1000000000

static void put_fraction(struct buffer *out, uint64_t nanoseconds, int digits)
{
	nanoseconds %= SECOND;
	for (int dropped = digits; dropped < 9; dropped++)
		nanoseconds /= 10;
	put_char(out, '.');
	put_padded(out, nanoseconds, digits, '0');
}

/* Returns the zone's offset from UTC in minutes. */
static long put_wall_time(const struct printer *printer, struct buffer *out, uint64_t time,
			  const char *format, int digits)
{
	uint64_t wall = time + printer->wall_offset;
	time_t seconds = (time_t)(wall / SECOND);
	struct tm parts = {0};

	localtime_r(&seconds, &parts);
	out->length += strftime(buffer_room(out, 32), 32, format, &parts);
	put_fraction(out, wall, digits);
	return parts.tm_gmtoff / 60;
}

void put_time(struct printer *printer, struct buffer *out, uint64_t time, int digits)
{
	uint64_t start = printer->time_style == TIME_ELAPSED ? printer->start_time : 0;
	uint64_t distance = time < start ? start - time : time - start;

	if (printer->time_style == TIME_WALL) {
		put_wall_time(printer, out, time, "%T", digits);
		return;
	}
	/* A pinned set has events from before its reader started. */
	put_text(out, time < start ? "-" : "");
	put_padded(out, distance / SECOND, digits > 3 && time >= start ? 5 : 0, ' ');
	put_fraction(out, distance, digits);
}

void json_time(struct printer *printer, struct buffer *out, uint64_t time)
{
	long zone;

	if (printer->time_style == TIME_ELAPSED) {
		put_text(out, ",\"elapsed_ns\":");
		put_signed(out, (int64_t)(time - printer->start_time));
	} else if (printer->time_style == TIME_WALL) {
		put_text(out, ",\"time\":\"");
		zone = put_wall_time(printer, out, time, "%FT%T", 9);
		put_format(out, zone ? "%c%02ld:%02ld\"" : "Z\"", zone < 0 ? '-' : '+',
			   labs(zone) / 60, labs(zone) % 60);
	}
}
