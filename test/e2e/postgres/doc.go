// Package postgres tests a fleet's database as its administrator meets it: roles,
// hardened and pooled servers, and the procedures of docs/database.md.
package postgres
