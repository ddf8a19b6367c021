/* The source of a place, and its variables. */
#include "api/common.h"
#include "api/handles.h"
#include "output/browsing.h"

struct bprobe_error *bprobe_lines(struct bprobe_session *session, const char *text,
				  enum bprobe_format format, int fd)
{
	AUTO_BUFFER struct buffer out = {0};
	listing_vec listings = {0};
	struct place place;

	TRY(require_text_or_json(format));
	TRY(error_in_source(place_parse_text(&session->arena, text, &place)
				    ?: browse_lines(&session->resolver, &place, &listings),
			    text, NULL));
	(format == BPROBE_FORMAT_JSON ? listings_as_json : listings_as_text)(&out, &listings);
	return write_buffer(fd, &out);
}

struct bprobe_error *bprobe_vars(struct bprobe_session *session, const char *text,
				 enum bprobe_format format, int fd)
{
	AUTO_BUFFER struct buffer out = {0};
	site_scope_vec scopes = {0};
	struct place place;

	TRY(require_text_or_json(format));
	TRY(error_in_source(place_parse_text(&session->arena, text, &place)
				    ?: browse_variables(&session->resolver, &place, &scopes),
			    text, NULL));
	(format == BPROBE_FORMAT_JSON ? scopes_as_json : scopes_as_text)(&out, &scopes);
	return write_buffer(fd, &out);
}
