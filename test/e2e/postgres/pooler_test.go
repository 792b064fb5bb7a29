//go:build slow

package postgres

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"keyprint/account/fleet/postgres"
	"keyprint/test/site"
)

func open(t *testing.T, url string) *postgres.DB {
	t.Helper()
	db, err := postgres.Open(url + "&connect_timeout=60")
	if err != nil {
		t.Fatal(err)
	}
	db.Timeout = time.Minute
	t.Cleanup(db.Close)
	return db
}

// The server allows 100 connections, and every machine keeps its own open.
func TestTheShippedPgBouncerServesMoreMachinesThanTheServerHasConnections(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	db.Pool()
	owner := open(t, site.AdminURLAt(db.Outside().Address())+"?sslmode=require")
	if _, _, err := owner.Init(); err != nil {
		t.Fatal(err)
	}
	machines := make([]*postgres.DB, 110)
	for i := range machines {
		url, err := owner.Add(fmt.Sprint("web", i), false, false)
		if err != nil {
			t.Fatal(err)
		}
		machines[i] = open(t, url)
	}
	for range 2 {
		for i, m := range machines {
			if roles, err := m.Roles(); err != nil || len(roles) != len(machines) {
				t.Fatalf("machine %d sees %d roles: %v", i, len(roles), err)
			}
		}
	}
}

func TestClientsOfOneRoleGetTheirOwnAnswersFromAPool(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	db.Pool()
	url := site.AdminURLAt(db.Outside().Address()) + "?sslmode=require"
	owner := open(t, url)
	if _, _, err := owner.Init(); err != nil {
		t.Fatal(err)
	}
	if _, err := owner.Add("web1", false, false); err != nil {
		t.Fatal(err)
	}
	var clients sync.WaitGroup
	for range 16 {
		client := open(t, url)
		clients.Go(func() {
			for range 10 {
				if roles, err := client.Roles(); err != nil || len(roles) != 1 || roles[0].Name != "web1" {
					t.Errorf("the roles are %+v: %v", roles, err)
				}
				client.Close() // The next call connects anew, as another command would.
			}
		})
	}
	clients.Wait()
}

// Ending a role's sessions on the server leaves its clients connected to the pooler.
func TestAReplacedPasswordEndsItsPooledSessions(t *testing.T) {
	t.Parallel()
	db := site.NewDatabase(t)
	db.Pool()
	s := initialise(t, db)
	old := s.add("web1")
	ask := s.hold(old)
	s.Must(site.JoinWith(s.add("--replace", "web1")))
	if r := ask(); r.Code == 0 || s.connects(old) {
		t.Errorf("the old password is still served: %+v", r)
	}
}
