"""One prompt drawn raw, expanded and clarified, and finished work laid out the same way.

Everything here may face the public. Only a `VisitorError`'s message is fit to show: the other
errors can name files, servers and tokens, so they go to the log.
"""
