#include "resolve/sites/locate.h"

#include "resolve/sites/kernel_image.h"
#include "resolve/sites/search.h"
#include "resolve/sites/user.h"

struct bprobe_error *locate_file_site(struct site_search *search, struct binary *binary,
				      struct site *site)
{
	if (binary->is_kernel) {
		site->target.image = binary;
		return locate_image_site(search, site);
	}
	site->target.binary = binary;
	return locate_user_site(search, site);
}
