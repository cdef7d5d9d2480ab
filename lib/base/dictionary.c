/* Keys with one hash form a chain. The seed is random, as keys come from untrusted files. */
#include "base/dictionary.h"

struct keyed_value {
	struct keyed_value *next;
	void *value;
	struct key key;
	char text[];
};

static uint64_t hash_key(const struct dictionary *dictionary, const struct key *key)
{
	uint64_t hash = hash_bytes(dictionary->seed, key->numbers, sizeof(key->numbers));

	return hash_bytes(hash, key->text, key->length);
}

static bool same_key(const struct key *a, const struct key *b)
{
	return memcmp(a->numbers, b->numbers, sizeof(a->numbers)) == 0 && a->length == b->length &&
	       (!a->length || same_bytes(a->text, b->text, a->length));
}

/* The link that leads to the key, or else the one that ends the chain. */
static struct keyed_value **find(struct keyed_value **link, const struct key *key)
{
	while (*link && !same_key(&(*link)->key, key))
		link = &(*link)->next;
	return link;
}

void *dictionary_get(const struct dictionary *dictionary, struct key key)
{
	struct keyed_value *chain = map_get(&dictionary->chains, hash_key(dictionary, &key));
	const struct keyed_value *found = *find(&chain, &key);

	return found ? found->value : NULL;
}

void dictionary_put(struct dictionary *dictionary, struct key key, void *value)
{
	if (!dictionary->seed)
		dictionary->seed = random_number() | 1;
	uint64_t hash = hash_key(dictionary, &key);
	struct keyed_value *chain = map_get(&dictionary->chains, hash), **link = find(&chain, &key);

	if (!*link) {
		*link = allocate(1, sizeof(**link) + key.length);
		if (key.length)
			key.text = memcpy((*link)->text, key.text, key.length);
		(*link)->key = key;
		map_put(&dictionary->chains, hash, chain);
		dictionary->count++;
	}
	(*link)->value = value;
}

bool dictionary_add(struct dictionary *dictionary, struct key key)
{
	size_t before = dictionary->count;

	dictionary_put(dictionary, key, dictionary);
	return dictionary->count > before;
}

void *dictionary_remove(struct dictionary *dictionary, struct key key)
{
	uint64_t hash = hash_key(dictionary, &key);
	struct keyed_value *chain = map_get(&dictionary->chains, hash), **link = find(&chain, &key);
	AUTO_FREE struct keyed_value *found = *link;

	if (!found)
		return NULL;
	*link = found->next;
	if (chain)
		map_put(&dictionary->chains, hash, chain);
	else
		map_remove(&dictionary->chains, hash);
	dictionary->count--;
	return found->value;
}

void *dictionary_next(const struct dictionary *dictionary, struct dictionary_cursor *cursor)
{
	const struct keyed_value *found =
		cursor->next ? cursor->next : map_next(&dictionary->chains, &cursor->position);

	cursor->next = found ? found->next : NULL;
	return found ? found->value : NULL;
}

void dictionary_free(struct dictionary *dictionary)
{
	struct keyed_value *chain;

	for (size_t position = 0; (chain = map_next(&dictionary->chains, &position));) {
		for (struct keyed_value *next; chain; chain = next) {
			next = chain->next;
			free(chain);
		}
	}
	map_free(&dictionary->chains);
	*dictionary = (struct dictionary){ 0 };
}

void dictionary_free_with_values(struct dictionary *dictionary)
{
	void *value;

	for (struct dictionary_cursor at = { 0 }; (value = dictionary_next(dictionary, &at));)
		free(value);
	dictionary_free(dictionary);
}
