.PHONY: test-postgres

# Runs the fleet's tests on another PostgreSQL: make test-postgres POSTGRES=/opt/pg13
# That directory holds bin/postgres, with its libraries, and anyone can read it.
test-postgres: rig
	@test -x "$(POSTGRES)/bin/postgres" || { echo "Set POSTGRES to the directory that holds bin/postgres."; exit 2; }
	$(AS_ROOT) env KEYPRINT_POSTGRES="$(abspath $(POSTGRES))" $(GO) test -tags slow -p 1 -parallel 4 -timeout 30m \
		$(TESTFLAGS) ./test/e2e/postgres ./test/e2e/fleet
