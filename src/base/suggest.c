#include "base/suggest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_NAME 100

/* The edit distance, in which swapping two neighbours costs one, and case is ignored. */
static size_t edit_distance(const char *from, size_t rows, const char *to, size_t columns)
{
	unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

	for (size_t row = 0; row <= rows; row++) {
		for (size_t column = 0; column <= columns; column++) {
			int best;

			if (!row || !column) {
				cost[row][column] = row + column;
				continue;
			}
			best = cost[row - 1][column - 1] + (tolower((unsigned char)from[row - 1]) !=
							    tolower((unsigned char)to[column - 1]));
			best = MIN(best, MIN(cost[row - 1][column], cost[row][column - 1]) + 1);
			if (row > 1 && column > 1 && from[row - 1] == to[column - 2] &&
			    from[row - 2] == to[column - 1])
				best = MIN(best, cost[row - 2][column - 2] + 1);
			cost[row][column] = best;
		}
	}
	return cost[rows][columns];
}

void suggest_consider(struct suggestion *suggestion, const char *candidate)
{
	size_t typed = strlen(suggestion->typed), length = strlen(candidate);
	size_t allowed = MIN(typed / 4 + 1, 3), distance;

	if (MAX(typed, length) > LONGEST_NAME || MAX(typed, length) - MIN(typed, length) > allowed)
		return;
	distance = edit_distance(suggestion->typed, typed, candidate, length);
	if (distance > allowed || distance >= typed || !strcmp(candidate, suggestion->typed))
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

struct bprobe_error *error_suggest(struct bprobe_error *error, const struct suggestion *suggestion)
{
	return suggestion->best ? error_hint(error, "did you mean '%s'?", suggestion->best) : error;
}
