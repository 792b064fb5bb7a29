// Package fleet keeps profiles in a database that many machines share.
package fleet
