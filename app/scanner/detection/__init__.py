"""Which calls are agents, and what each is made of. detector.py is the place to start."""
