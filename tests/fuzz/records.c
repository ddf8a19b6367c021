/* The input's first byte chooses a spec, and the rest is a record or a key of it. */
#include "tests/fuzz/fuzz.h"

static const char *const tails[] = {
	"*animal",
	"a=%di:u8 b=%di:s16 c=%di:x32 d=%di:char e=%di:be16 f=%di:b3@4/32 g=%di:f32 h=%di:f64",
	"a=%di:errno b=%di:syscall c=%di:dev d=%di:ip4 e=%di:ip6 f=%di:enum(diet) $func $comm",
	"a=%di:string b=%di:string(%si) c=%di:bytes[%si] d=%di:argv e=+0(%di):string[3]",
	"a=+0(%di):s32[5] b=+0(%di):char[9] c=%di:symbol d=%di:symstr e=\\\"text\"",
	"$ustack",
	"=> count(), sum(%di), avg(legs), min(legs), max(%si) by *animal",
	"=> hist(legs), lhist(legs,-5,90,7), p99(%di) by $comm, name=%di:string",
	"=> count() by $comm, $ustack",
	"order",
	"=> count() by order",
};
/* The last ones are for a function whose argument has containers. */
#define CONTAINER_TAILS 2

static struct bprobe_session *resolve_specs(const char *unwinding)
{
	AUTO_ARENA struct arena arena = {0};
	struct bprobe_session *session;

	MUST(!bprobe_create(NULL, &session));
	MUST(!bprobe_set(session, "unwind", unwinding));
	MUST(!bprobe_set(session, "pretty", NULL));
	for (size_t index = 0; index < COUNT_OF(tails); index++)
		MUST(!bprobe_add_spec(
			session,
			arena_printf(&arena, "p:%s %s",
				     fixture_path(&arena, index < COUNT_OF(tails) - CONTAINER_TAILS
								  ? "menagerie:inspect"
								  : "contents/shop:handle"),
				     tails[index])));
	MUST(!bprobe_resolve(session));
	return session;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct bprobe_session *sessions[2];
	struct bprobe_session *session;
	const struct site *site;

	sessions[0] = sessions[0] ?: resolve_specs("fp");
	sessions[1] = sessions[1] ?: resolve_specs("dwarf");
	if (!size)
		return 0;
	session = sessions[data[0] / COUNT_OF(tails) % 2];
	site = session->model.sites.items[data[0] % COUNT_OF(tails)];
	decode_at(&session->decoder, site, data + 1, size - 1);
	return 0;
}
