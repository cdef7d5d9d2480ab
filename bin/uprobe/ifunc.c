/* The loader runs an IFUNC's resolver and stores its answer in a GOT slot, where we can read it. */
#include "uprobe.h"

/*
 * The defining file has a slot for its own calls; any other file has one once it has made a call.
 */
static uint64_t choice_seen_by(const struct binary *user, const struct root *root,
			       struct binary *binary, const struct function *resolver)
{
	size_t count;
	AUTO_FREE uint64_t *slots = elf_choice_slots(&user->elf, resolver->name,
						     user == binary ? resolver->vaddr : 0, &count);
	uint64_t bias, user_bias;

	if (!count || !binary_load_bias(binary, root, &bias) ||
	    !binary_load_bias(user, root, &user_bias))
		return 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t runtime_address = 0;
		struct frame_rule rule;

		process_read_memory(root->pid, slots[i] + user_bias, &runtime_address,
				    user->elf.word);
		uint64_t vaddr = runtime_address - bias;

		/*
		 * The process could have written anything there, and before the first call it leads
		 * into the PLT.
		 */
		if (vaddr != resolver->vaddr && binary_frame_rule(binary, vaddr, &rule) &&
		    rule.starts_function && rule.ordinary_entry)
			return vaddr;
	}
	return 0;
}

static uint64_t find_choice(const struct view *view, struct binary *binary,
			    const struct function *resolver)
{
	uint64_t choice = choice_seen_by(binary, &view->root, binary, resolver);
	struct binaries users = { 0 };

	if (!choice)
		view_add_loaded(view, &users);
	for (size_t i = 0; i < users.count && !choice; i++)
		choice = choice_seen_by(users.items[i], &view->root, binary, resolver);
	binaries_free(&users);
	return choice;
}

bool ifunc_resolve(const struct probe_options *options, struct binary *binary,
		   struct function *function)
{
	FOR_EACH(const struct view *, view, options->views, options->view_count) {
		uint64_t choice = view->root.pid ? find_choice(view, binary, function) : 0;

		if (choice) {
			notice("%s is an IFUNC: probing the implementation that process %d chose, "
			       "which other names may share",
			       function->name, view->root.pid);
			*function = (struct function){ .name = function->name, .vaddr = choice };
			return true;
		}
	}
	return false;
}
