-- Release 0.3.0 has one agent on each machine. Init converts the documents
-- straight after this file, in the same transaction. Earlier releases cannot read
-- them, so they meet an outage and go on guarding logins from their copies.
UPDATE keyprint.version SET version = 2, oldest = 2;
DROP FUNCTION keyprint.fetch, keyprint.objection, keyprint.put, keyprint.remove, keyprint.append, keyprint.serials,
	keyprint.listing, keyprint.tallies, keyprint.synced, keyprint.members;

ALTER TABLE keyprint.version
	-- Signs the receipts for removed accounts.
	ADD secret uuid NOT NULL DEFAULT gen_random_uuid(),
	-- Counts the statements that have deleted accounts, which keyprint never does.
	ADD deletions integer NOT NULL DEFAULT 0;

ALTER TABLE keyprint.roles
	ADD report jsonb,
	-- A machine that has not said otherwise may be enforcing.
	ADD enforces boolean NOT NULL DEFAULT true,
	ADD earlier_instance text,
	ADD cloned timestamptz,
	ADD repaired timestamptz;
CREATE INDEX ON keyprint.roles (name) WHERE enforces AND NOT admin AND revoked IS NULL;

ALTER TABLE keyprint.accounts
	-- The transaction that last wrote the row, by which agents find what has changed.
	ADD changed xid8 NOT NULL DEFAULT '0',
	ADD receipts text[] NOT NULL DEFAULT '{}',
	ADD renamed_to text;
CREATE INDEX ON keyprint.accounts (changed);

ALTER TABLE keyprint.history
	ADD login text, ADD place text, ADD address text, ADD detail text, ADD changed_by text,
	ADD arrived timestamptz;
CREATE INDEX ON keyprint.history (name, at);
CREATE INDEX ON keyprint.history USING brin (arrived) WITH (autosummarize = on);

-- Which machines have had a user of an account's name, and whether they have lost them.
CREATE TABLE keyprint.holders (
	name text,
	machine text,
	gone boolean NOT NULL,
	PRIMARY KEY (name, machine)
);

-- Triggers notice a change however it is made, so agents also hear of rows that
-- an admin has copied back from a dump.
CREATE FUNCTION keyprint.note_write() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	NEW.changed := pg_current_xact_id();
	RETURN NEW;
END $$;
CREATE TRIGGER written BEFORE INSERT OR UPDATE ON keyprint.accounts FOR EACH ROW EXECUTE FUNCTION keyprint.note_write();

CREATE FUNCTION keyprint.note_deletion() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
	UPDATE keyprint.version SET deletions = deletions + 1;
	RETURN NULL;
END $$;
CREATE TRIGGER deleted AFTER DELETE ON keyprint.accounts EXECUTE FUNCTION keyprint.note_deletion();
ALTER TABLE keyprint.accounts ENABLE ALWAYS TRIGGER written, ENABLE ALWAYS TRIGGER deleted;

-- Lists the accounts that have changed since a cursor, which is an era and a
-- snapshot. A restart, a failover or a restore begins a new era, and so lists them all.
CREATE FUNCTION keyprint.poll(since text,
	OUT cursor text, OUT whole boolean, OUT serials json, OUT clock timestamptz, OUT enforced_elsewhere boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
	me record := keyprint.caller();
	present pg_snapshot := pg_current_snapshot();
	era text;
	seen pg_snapshot;
BEGIN
	SELECT concat_ws('-', extract(epoch FROM pg_postmaster_start_time()), d.oid,
		pg_relation_filenode('keyprint.accounts'), v.deletions)
	INTO era FROM keyprint.version v, pg_database d WHERE d.datname = current_database();
	IF split_part(since, '/', 1) = era THEN
		seen := split_part(since, '/', 2);
	END IF;
	whole := seen IS NULL OR pg_snapshot_xmax(seen) > pg_snapshot_xmax(present);
	IF whole THEN
		SELECT json_object_agg(a.name, a.serial) INTO serials FROM keyprint.accounts a;
	ELSE
		SELECT json_object_agg(a.name, a.serial) INTO serials FROM keyprint.accounts a
		WHERE a.changed >= pg_snapshot_xmin(seen) AND a.changed < pg_snapshot_xmax(present)
			AND NOT pg_visible_in_snapshot(a.changed, seen);
	END IF;
	cursor := era || '/' || present::text;
	enforced_elsewhere := EXISTS (
		SELECT FROM keyprint.roles r WHERE r.enforces AND NOT r.admin AND r.revoked IS NULL
			AND (r.name <> me.name OR r.cloned > now() - interval '1 hour'));
	clock := clock_timestamp();
END $$;

-- Leaves out the models whose serial the caller has, or all of them for -2.
CREATE FUNCTION keyprint.fetch(names text[], have bigint[])
RETURNS TABLE (name text, serial bigint, document text, models bytea[], models_serial bigint, receipts text[],
	renamed_to text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
	PERFORM keyprint.caller();
	RETURN QUERY
	SELECT w.name, coalesce(a.serial, 0), a.document::text,
		CASE WHEN w.have NOT IN (a.models_serial, -2) THEN a.models END,
		coalesce(a.models_serial, 0), a.receipts, coalesce(a.renamed_to, '')
	FROM unnest(names, have) WITH ORDINALITY AS w (name, have, place)
	LEFT JOIN LATERAL (SELECT * FROM keyprint.accounts a WHERE a.name = w.name LIMIT 1) a ON true
	ORDER BY w.place;
END $$;

-- Says why a machine may not change an account from old to new, if it may not.
-- Vouched says that it has the receipt for the old account's removal.
CREATE FUNCTION keyprint.objection(machine text, old jsonb, new jsonb, vouched boolean) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	list text;
	try jsonb;
BEGIN
	FOREACH list IN ARRAY ARRAY['refusals', 'alarms'] LOOP
		FOR i IN 0 .. coalesce(jsonb_array_length(new -> list), 0) - 1 LOOP
			try := new -> list -> i;
			IF try ->> 'machine' IS DISTINCT FROM machine AND NOT EXISTS (
				SELECT FROM jsonb_array_elements(old -> list) known
				WHERE (known -> 'id', known -> 'machine', known -> 'when')
					IS NOT DISTINCT FROM (try -> 'id', try -> 'machine', try -> 'when')
			) THEN
				RETURN 'note a try in another machine''s name';
			END IF;
		END LOOP;
	END LOOP;
	RETURN CASE
		WHEN old IS NULL THEN NULL
		WHEN old ->> 'state' = 'removed' THEN
			CASE WHEN new -> 'id' = old -> 'id' AND new ->> 'state' <> 'removed' THEN 'bring a removed account back' END
		WHEN new ->> 'state' = 'removed' THEN CASE WHEN NOT vouched THEN 'remove a user' END
		WHEN new -> 'id' <> old -> 'id' THEN CASE WHEN NOT vouched THEN 'replace an account' END
		WHEN old ->> 'state' = 'enforced' AND new ->> 'state' <> 'enforced' THEN 'stop enforcing a user'
		WHEN old ->> 'state' = 'audited' AND new ->> 'state' NOT IN ('audited', 'enforced') THEN 'stop auditing a user'
		WHEN old ->> 'state' = 'invited' AND old #> '{invitation,required}' = 'true' AND NOT old ? 'by_group'
			AND new ->> 'state' NOT IN ('audited', 'enforced')
			AND (new ->> 'state' <> 'invited' OR new ? 'by_group'
				OR new #> '{invitation,required}' IS DISTINCT FROM 'true')
			THEN 'stop requiring a user to enrol'
		WHEN jsonb_array_length(old -> 'locks') > 0 AND coalesce(jsonb_array_length(new -> 'locks'), 0) = 0
			THEN 'lift a lock'
		WHEN new #> '{rescue,length}' <> '0' AND NOT coalesce(old -> 'rescue' @> (new -> 'rescue'), false)
			THEN 'issue a rescue code'
		WHEN new #> '{authenticator,secret}' = old #> '{authenticator,secret}'
			AND coalesce(new #> '{authenticator,step}', '0') < old #> '{authenticator,step}'
			THEN 'take an authenticator''s used code back'
	END;
END $$;

-- Names what was done to an account, for the table "changes". It is empty for an ordinary login.
CREATE FUNCTION keyprint.describe(old jsonb, new jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	rescued boolean := new #> '{rescue,length}' <> '0'
		AND new #> '{rescue,issued}' IS DISTINCT FROM old #> '{rescue,issued}';
BEGIN
	IF new ->> 'state' = 'removed' THEN
		RETURN 'removed';
	ELSIF old IS NULL OR old -> 'id' <> new -> 'id' THEN
		RETURN 'made';
	END IF;
	RETURN concat_ws(' ',
		CASE WHEN new -> 'state' <> old -> 'state' THEN new ->> 'state' END,
		CASE WHEN NOT coalesce(old -> 'locks', '[]') @> coalesce(new -> 'locks', '[]') THEN 'lock'
			WHEN old ? 'locks' AND NOT new ? 'locks' THEN 'unlock' END,
		CASE WHEN rescued THEN 'rescue' END,
		CASE WHEN NOT coalesce(old #> '{paper,sheets}', '[]') @> coalesce(new #> '{paper,sheets}', '[]') THEN 'codes'
			WHEN old #> '{paper,sheets}' IS NOT NULL AND new #> '{paper,sheets}' IS NULL AND rescued IS NOT TRUE
			THEN 'revoke-codes' END,
		CASE WHEN new #> '{authenticator,secret}' IS NOT DISTINCT FROM old #> '{authenticator,secret}' THEN NULL
			WHEN new #> '{authenticator,secret}' IS NOT NULL THEN 'authenticator'
			WHEN rescued IS NOT TRUE THEN 'revoke-authenticator' END,
		CASE WHEN new -> 'enrolled' <> old -> 'enrolled'
			OR NOT jsonb_path_query_array(old, '$.rhythms[*].id') @> jsonb_path_query_array(new, '$.rhythms[*].id')
			THEN 'rhythm' END);
END $$;

-- Replaces an account if it still has the serial "have", and else returns no row.
-- "write" names the change, so that one which is sent twice is made once.
CREATE FUNCTION keyprint.put(who text, have bigint, write text, new_document jsonb, new_models bytea[],
	shown text[], repair boolean)
RETURNS TABLE (serial bigint, models_serial bigint, receipts text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '400ms'
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
	me record := keyprint.caller();
	old jsonb;
	new jsonb := new_document -> 'account';
	last text;
	receipt text;
	objection text;
	change text;
BEGIN
	SELECT a.serial, a.models_serial, a.receipts, a.document -> 'account', a.token
	INTO serial, models_serial, receipts, old, last FROM keyprint.accounts a WHERE a.name = who;
	IF last = write THEN
		RETURN NEXT;
		RETURN;
	ELSIF coalesce(serial, 0) IS DISTINCT FROM have THEN
		RETURN;
	END IF;
	-- Go reads "State" as "state", so a key in another spelling could overrule the one that is checked.
	IF who IN ('', 'root') OR who LIKE '%/%' OR who LIKE '#%' OR octet_length(who) > 200 OR length(write) > 64
		OR jsonb_typeof(new -> 'id') IS DISTINCT FROM 'string' OR jsonb_typeof(new -> 'state') IS DISTINCT FROM 'string'
		OR pg_column_size(new_document) > 262144 OR pg_column_size(new_models) > 3300000 OR pg_column_size(shown) > 8192
		OR jsonb_path_exists(new_document,
			'strict $.** ? (@.type() == "object").keyvalue() ? (!(@.key like_regex "^[a-z0-9_]+$"))')
	THEN
		RAISE SQLSTATE 'KP001' USING MESSAGE = 'that is not a profile which a fleet can hold';
	END IF;
	IF old ->> 'state' <> 'removed' AND (new ->> 'state' = 'removed' OR new -> 'id' <> old -> 'id') THEN
		SELECT encode(sha256(sha256(convert_to(jsonb_build_array(v.secret, who, old -> 'id')::text, 'UTF8'))), 'hex')
		INTO receipt FROM keyprint.version v;
	END IF;
	IF NOT me.admin THEN
		-- A row that has the receipt has not lost that removal. An admin has renamed the account back since.
		objection := keyprint.objection(me.name, old, new,
			coalesce(receipt = ANY (shown) AND receipt <> ALL (receipts), false));
	END IF;
	IF objection IS NOT NULL THEN
		RAISE SQLSTATE 'KP001' USING MESSAGE = 'a machine''s role cannot ' || objection;
	END IF;
	-- A try must be paid for before it is scored, whatever the server's default.
	IF current_setting('synchronous_commit') = 'off' THEN
		PERFORM set_config('synchronous_commit', 'on', true);
	END IF;
	-- The clock keeps a serial from being used twice, even after a restore.
	serial := greatest(have + 1, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint);
	models_serial := CASE WHEN new_models IS NULL AND have <> 0 THEN models_serial ELSE serial END;
	receipts := coalesce(receipts, '{}');
	IF receipt IS NOT NULL OR shown IS NOT NULL THEN
		receipts := ARRAY(SELECT r FROM unnest(receipt || receipts || shown) WITH ORDINALITY AS u (r, place)
			WHERE length(r) = 64 GROUP BY r ORDER BY min(place) LIMIT 16);
	END IF;
	IF have = 0 THEN
		INSERT INTO keyprint.accounts (name, serial, document, models, models_serial, token, receipts)
		VALUES (who, put.serial, new_document, coalesce(new_models, '{}'), put.models_serial, write, put.receipts)
		ON CONFLICT DO NOTHING;
	ELSE
		UPDATE keyprint.accounts a SET serial = put.serial, document = new_document, token = write, renamed_to = NULL,
			models = coalesce(new_models, a.models), models_serial = put.models_serial, receipts = put.receipts
		WHERE a.name = who AND a.serial = have;
	END IF;
	IF NOT FOUND THEN
		RETURN;
	END IF;
	change := keyprint.describe(old, new);
	IF change = 'removed' THEN
		DELETE FROM keyprint.holders h WHERE h.name = who;
	END IF;
	IF repair THEN
		change := rtrim('repair ' || change);
		UPDATE keyprint.roles r SET repaired = now() WHERE r.name = me.name;
	END IF;
	IF change <> '' THEN
		INSERT INTO keyprint.changes (changed_by, name, change) VALUES (me.name, who, change);
	END IF;
	RETURN NEXT;
END $$;

-- Moves an account, its models and its history to a new name. Both rows must still have the given serials.
CREATE FUNCTION keyprint.rename(old_name text, old_serial bigint, left_behind jsonb,
	new_name text, new_serial bigint, new_document jsonb, write text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
	me record := keyprint.caller();
BEGIN
	IF NOT me.admin THEN
		RAISE SQLSTATE 'KP001' USING MESSAGE = 'a machine''s role cannot rename a user';
	END IF;
	IF NOT EXISTS (SELECT FROM keyprint.put(new_name, new_serial, write, new_document,
			(SELECT a.models FROM keyprint.accounts a WHERE a.name = old_name), NULL, false))
		OR NOT EXISTS (SELECT FROM keyprint.put(old_name, old_serial, write, left_behind, '{}', NULL, false))
	THEN
		RAISE serialization_failure;
	END IF;
	UPDATE keyprint.accounts SET renamed_to = new_name WHERE name = old_name;
	UPDATE keyprint.history SET name = new_name WHERE name = old_name;
	UPDATE keyprint.changes SET change = CASE name WHEN old_name THEN 'renamed to ' || new_name
		ELSE 'renamed from ' || old_name END
	WHERE at = now() AND changed_by = me.name AND name IN (old_name, new_name);
END $$;

-- Records are kept in the name of the role that sends them.
CREATE FUNCTION keyprint.append(records jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
	me record := keyprint.caller();
BEGIN
	INSERT INTO keyprint.history
		(machine, id, name, at, service, kind, reason, count, login, place, address, detail, changed_by, arrived)
	SELECT me.name, left(r.id, 64), left(coalesce(r."user", ''), 200), r."when", left(coalesce(r.service, ''), 200),
		left(r.kind, 64), left(coalesce(r.reason, ''), 64), r.count, left(r.login, 64), left(r.place, 300),
		left(r.address, 300), left(r.detail, 300), left(r."by", 200), now()
	FROM jsonb_to_recordset(records) AS r (id text, "user" text, "when" timestamptz, service text, kind text,
		reason text, count integer, login text, place text, address text, detail text, "by" text)
	-- No record takes another away.
	WHERE r.count > 0 AND r."when" < '9999-01-01' AND r."when" > '1970-01-01'
		AND r.id IS NOT NULL AND r.kind IS NOT NULL
	ON CONFLICT DO NOTHING;
END $$;

-- Notes what a machine says of itself. It also bounds the history, by an age that no caller chooses.
CREATE FUNCTION keyprint.report(facts jsonb, names text[], gone boolean[]) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
	me record := keyprint.caller();
BEGIN
	IF pg_column_size(facts) > 16384 THEN
		RAISE SQLSTATE 'KP001' USING MESSAGE = 'that report is too long';
	END IF;
	-- An agent that has been restarted never comes back. One that does is another machine's.
	UPDATE keyprint.roles r SET synced = now(), report = facts,
		cloned = CASE WHEN r.earlier_instance = facts ->> 'instance' THEN now() ELSE r.cloned END,
		enforces = facts ->> 'mode' IS DISTINCT FROM 'audit'
			OR coalesce(r.earlier_instance = facts ->> 'instance', false)
			OR coalesce(r.cloned > now() - interval '1 hour', false),
		earlier_instance = CASE WHEN r.report -> 'instance' <> facts -> 'instance' THEN r.report ->> 'instance'
			ELSE r.earlier_instance END
	WHERE r.name = me.name;
	INSERT INTO keyprint.holders AS h SELECT u.name, me.name, u.gone FROM unnest(names, gone) AS u (name, gone)
	WHERE EXISTS (SELECT FROM keyprint.accounts a WHERE a.name = u.name)
	ON CONFLICT (name, machine) DO UPDATE SET gone = excluded.gone WHERE h.gone <> excluded.gone;
	IF pg_try_advisory_xact_lock(hashtext('keyprint history')) THEN
		DELETE FROM keyprint.history WHERE ctid = ANY (ARRAY(
			SELECT ctid FROM keyprint.history WHERE at < now() - interval '400 days' ORDER BY at LIMIT 10000));
	END IF;
END $$;

CREATE FUNCTION keyprint.members()
RETURNS TABLE (name text, admin boolean, revoked boolean, synced timestamptz, report text, cloned boolean,
	repaired timestamptz, silent boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	SELECT keyprint.caller();
	SELECT r.name, r.admin, r.revoked IS NOT NULL, r.synced, r.report::text,
		coalesce(r.cloned > now() - interval '5 minutes', false), r.repaired,
		coalesce(r.synced < now() - interval '3 minutes', true)
	FROM keyprint.roles r ORDER BY 1;
$$;

-- Lists the accounts that stand, without their timings. An orphan's user is gone
-- from every machine that had one, and no machine is still too old to say.
CREATE FUNCTION keyprint.listing() RETURNS TABLE (name text, account text, orphan boolean)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
	SELECT keyprint.caller();
	SELECT a.name, (a.document -> 'account')::text, coalesce(held.gone, false) AND NOT EXISTS (
		SELECT FROM keyprint.roles r WHERE r.synced IS NOT NULL AND r.report IS NULL AND r.revoked IS NULL)
	FROM keyprint.accounts a LEFT JOIN (
		SELECT h.name, bool_and(h.gone) AS gone FROM keyprint.holders h
		JOIN keyprint.roles r ON r.name = h.machine AND r.revoked IS NULL GROUP BY 1
	) held USING (name)
	WHERE a.document #>> '{account,state}' IS DISTINCT FROM 'removed';
$$;

-- Returns the next page of the history after a record, for some users or for all.
-- With "lately" it has only what has arrived within that time.
CREATE FUNCTION keyprint.records(names text[], after_at timestamptz, after_machine text, after_id text,
	lately interval, page integer)
RETURNS SETOF keyprint.history
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan
SET jit = off AS $$
BEGIN
	PERFORM keyprint.caller();
	RETURN QUERY SELECT * FROM keyprint.history h
	WHERE (names IS NULL OR h.name = ANY (names)) AND (lately IS NULL OR h.arrived > now() - lately)
		AND h.at >= after_at AND (h.at, h.machine, h.id) > (after_at, after_machine, after_id)
	ORDER BY h.at, h.machine, h.id LIMIT page;
END $$;

-- Counts the records since starts[1], either for each user or from each of those times to the next.
CREATE FUNCTION keyprint.tallies(names text[], starts timestamptz[], by_user boolean)
RETURNS TABLE (name text, period integer, machine text, service text, kind text, reason text, count bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_custom_plan
SET work_mem = '128MB' SET jit = off SET enable_sort = off AS $$
BEGIN
	PERFORM keyprint.caller();
	RETURN QUERY
	SELECT CASE WHEN by_user THEN h.name ELSE '' END, CASE WHEN by_user THEN 1 ELSE width_bucket(h.at, starts) END,
		h.machine, h.service, h.kind, h.reason, sum(h.count)
	FROM keyprint.history h WHERE h.at >= starts[1] AND (names IS NULL OR h.name = ANY (names))
	GROUP BY 1, 2, 3, 4, 5, 6;
END $$;
