/* An NSS module with one group, 5000, of which carol is a member. A lookup takes four descriptors. */
#include <grp.h>
#include <nss.h>
#include <unistd.h>

enum nss_status _nss_directory_getgrgid_r(gid_t gid, struct group *group, char *buffer, size_t size, int *err)
{
	static char *members[] = {"carol", NULL};
	int held[4];

	for (int i = 0; i < 4; i++)
		held[i] = dup(STDERR_FILENO);
	for (int i = 0; i < 4; i++)
		close(held[i]);
	if (held[3] < 0)
		return NSS_STATUS_UNAVAIL;
	*group = (struct group){.gr_name = "hires", .gr_passwd = "x", .gr_gid = 5000, .gr_mem = members};
	return gid == group->gr_gid ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}
