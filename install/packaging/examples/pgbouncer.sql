-- Lets the role pgbouncer look up passwords, for pgbouncer.ini beside this file.
-- Run it in the fleet's database as a superuser, once that role exists.
CREATE SCHEMA pgbouncer;

-- A superuser cannot come in through the pooler, and nor can a revoked role.
CREATE FUNCTION pgbouncer.credentials(wanted text) RETURNS TABLE (role name, verifier text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
	SELECT rolname, rolpassword FROM pg_authid
	WHERE rolname = wanted::name AND rolcanlogin AND NOT rolsuper AND coalesce(rolvaliduntil > now(), true)
$$;

REVOKE ALL ON FUNCTION pgbouncer.credentials FROM PUBLIC;
GRANT CONNECT ON DATABASE :"DBNAME" TO pgbouncer;
GRANT USAGE ON SCHEMA pgbouncer TO pgbouncer;
GRANT EXECUTE ON FUNCTION pgbouncer.credentials TO pgbouncer;
