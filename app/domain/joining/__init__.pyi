from .merging import join_agents as join_agents
from .twins import PossibleTwin as PossibleTwin, possible_twins as possible_twins
