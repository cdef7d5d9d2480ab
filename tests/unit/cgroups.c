/* The names that runtimes give to cgroups. */
#include "check.h"
#include "containers/container.h"

int main(void)
{
	static const char *const cases[][2] = {
		{ "/web", "web" },
		{ "/system.slice/crun-my-web.scope/container", "my-web" },
		{ "/machine.slice/machine-my\\x2dweb.scope/payload", "my-web" },
		{ "/machine.slice/web.scope/payload", "web" },
		{ "/machine.slice/systemd-nspawn@web.service/payload/init.scope", "web" },
		{ "/machine.slice/systemd-nspawn@web.service/supervisor", "supervisor" },
		{ "/system.slice/web.service", "web.service" },
		{ "/", "" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		AUTO_FREE char *name = container_name_in_cgroup(cases[i][0]);

		CHECK(strcmp(name, cases[i][1]) == 0);
	}
	return 0;
}
