"""This package matches references across papers, so that each cited work has one id."""
