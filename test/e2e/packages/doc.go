// Package packages tests the ways of installing keyprint: the .deb, the .rpm, their
// repositories, `make install` and the container. Its tests have the build tag "slow".
package packages
