/*
 * Stands in the conversation between two of keyprint's lines, where other
 * modules use it. It passes everything on unchanged.
 */
#include "keyprint.h"

#include <stddef.h>

static int pass_on(int count, const struct pam_message **messages, struct pam_response **answers, void *data)
{
	struct conversation *c = data;
	int result;

	await_terminal(c->worker);
	result = c->host.conv(count, messages, answers, c->host.appdata_ptr);
	for (int i = 0; i < count && result == PAM_SUCCESS; i++)
		c->asked |= messages[i]->msg_style == PAM_PROMPT_ECHO_OFF ||
			    messages[i]->msg_style == PAM_PROMPT_ECHO_ON;
	return result;
}

static const struct pam_conv *current(pam_handle_t *pamh)
{
	const void *conv = NULL;

	return pam_get_item(pamh, PAM_CONV, &conv) == PAM_SUCCESS ? conv : NULL;
}

bool watch_conversation(pam_handle_t *pamh, struct conversation *c, struct worker *w)
{
	const struct pam_conv *conv = current(pamh);

	c->worker = w;
	c->asked = false;
	if (conv == NULL || conv->conv == NULL)
		return false;
	if (conv->conv != pass_on)
		c->host = *conv;
	return pam_set_item(pamh, PAM_CONV, &(struct pam_conv){pass_on, c}) == PAM_SUCCESS;
}

/* The host may have set another meanwhile, as sshd does for each method. */
void unwatch_conversation(pam_handle_t *pamh, const struct conversation *c)
{
	const struct pam_conv *conv = current(pamh);

	if (conv != NULL && conv->conv == pass_on)
		pam_set_item(pamh, PAM_CONV, &c->host);
}
