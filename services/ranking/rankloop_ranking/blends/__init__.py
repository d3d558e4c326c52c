"""The blends that are learnt for collections."""
