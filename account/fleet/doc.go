// Package fleet is the home of accounts that many machines share, as a login
// sees it. It holds no database code.
//
// Only the database changes an account. One agent on each machine (package agent)
// holds the connection to it, and keeps a [Cache] of every account. A login's
// [Home] asks the agent to replace a [Row], which succeeds only if nobody else has
// changed the row first, so no machine holds a lock while a person types.
//
// Any answer that does not come in time is an outage. The login then reads the
// cache and appends to the journal, which the agent replays later.
//
// root is everyone's way back in, and stays each machine's own.
package fleet
