"""Turns a program and a number of rows into kernel calls. Every choice follows from shapes, never from timing."""
