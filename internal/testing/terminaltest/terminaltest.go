// Package terminaltest runs commands on a terminal, as a person would. It works only on Linux.
package terminaltest
