"""TorchRL's PPO trains one policy for a band of foragers in Commons, through PettingZoo.

pip install . -r examples/requirements-torchrl.txt
python examples/torchrl_multi.py
"""

from itertools import islice

import torch
from rich.progress import track
from scores import drawing_from, show
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, check_env_specs
from torchrl.modules import MLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import ecoenvs

STEPS, ITERATIONS, EPISODES = 200, 25, 30

torch.manual_seed(0)
band = ecoenvs.parallel_env("Commons-v0", num_agents=8, view_radius=2, max_episode_steps=100)
env = PettingZooWrapper(band, use_mask=True, done_on_any=False)
check_env_specs(env)
env.set_seed(0)

seen, action, logits, value = (("forager", key) for key in ("observation", "action", "logits", "v"))
senses = env.observation_spec[seen].shape[-1]
network = MLP(senses, band.action_space("forager_0").n, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, [seen], [logits]),
    in_keys={"logits": logits},
    out_keys=[action],
    distribution_class=torch.distributions.Categorical,
    return_log_prob=True,
)
critic = TensorDictModule(MLP(senses, 1, num_cells=[64, 64]), [seen], [value])
ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01)
own = {key: ("forager", key) for key in ("reward", "done", "terminated")}
ppo.set_keys(action=action, value=value, **own)
ppo.make_value_estimator(gamma=0.9, lmbda=0.8)
optimiser = torch.optim.Adam(ppo.parameters(), lr=3e-3)

show("random", band, "random", EPISODES)
show("reference", band, "reference", EPISODES)
show("before", band, drawing_from(network), EPISODES)
collector = Collector(env, actor, frames_per_batch=STEPS, auto_register_policy_transforms=False)
for batch in track(islice(collector, ITERATIONS), "Training", ITERATIONS, transient=True):
    with torch.no_grad():
        ppo.value_estimator(batch)
    for _ in range(3):
        for chosen in torch.randperm(STEPS).split(50):
            losses = ppo(batch[chosen])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
show("after", band, drawing_from(network), EPISODES)
collector.shutdown()
