/* The loader runs an IFUNC's resolver and stores its answer in a GOT slot, where we can read it. */
#include "uprobe.h"

/*
 * The defining file has a slot for its own calls; any other file has one once it has made a call.
 */
static uint64_t choice_seen_by(const struct binary *user, const struct root *root,
			       struct binary *binary, const struct function *resolver)
{
	struct relocations relocations;
	uint64_t bias, user_bias, choice = 0;

	if (!binary_load_bias(binary, root, &bias) || !binary_load_bias(user, root, &user_bias))
		return 0;
	elf_read_relocations(&user->elf, &relocations);
	FOR_EACH(const struct relocation *, slot, relocations.items, relocations.count) {
		if (choice ||
		    (slot->name ? strcmp(slot->name, resolver->name) != 0
				: user != binary || slot->resolver_vaddr != resolver->vaddr))
			continue;
		uint64_t runtime_address = 0;
		struct frame_rule rule;

		process_read_memory(root->pid, slot->vaddr + user_bias, &runtime_address,
				    user->elf.word);
		uint64_t vaddr = runtime_address - bias;

		/*
		 * The process could have written anything there, and before the first call it leads
		 * into the PLT.
		 */
		if (vaddr != resolver->vaddr && binary_frame_rule(binary, vaddr, &rule) &&
		    rule.starts_function && rule.ordinary_entry)
			choice = vaddr;
	}
	relocations_free(&relocations);
	return choice;
}

static uint64_t find_choice(const struct file_search *search, struct binary *binary,
			    const struct function *resolver)
{
	uint64_t choice = choice_seen_by(binary, &search->root, binary, resolver);
	struct binaries users = { 0 };

	if (!choice)
		file_search_add_loaded(search, &users);
	for (size_t i = 0; i < users.count && !choice; i++)
		choice = choice_seen_by(users.items[i], &search->root, binary, resolver);
	binaries_free(&users);
	return choice;
}

pid_t ifunc_resolve(const struct uprobes_options *options, struct binary *binary,
		    struct function *function)
{
	FOR_EACH(const struct file_search *, search, options->searches, options->search_count) {
		uint64_t choice = search->root.pid ? find_choice(search, binary, function) : 0;

		if (choice) {
			*function = (struct function){ .name = function->name,
						       .vaddr = choice,
						       .by_source_name = function->by_source_name };
			return search->root.pid;
		}
	}
	return 0;
}
