"""Reads files of labelled cases as people save them."""
