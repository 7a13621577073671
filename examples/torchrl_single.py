"""TorchRL's PPO learns where a bird should forage, from a native vector env.

pip install . -r examples/requirements-torchrl.txt
python examples/torchrl_single.py
"""

from itertools import islice

import gymnasium as gym
import torch
from rich.progress import track
from scores import drawing_from, show
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, check_env_specs
from torchrl.modules import MLP, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

ID = "ecoenvs:ecoenvs/BirdForaging-v0"
WORLDS, STEPS, ITERATIONS, EPISODES = 512, 32, 60, 2000

torch.manual_seed(0)
worlds = gym.make_vec(ID, WORLDS, autoreset_mode="Disabled")  # TorchRL resets them itself
env = GymWrapper(worlds, categorical_action_encoding=True)
check_env_specs(env)
env.set_seed(0)

senses, actions = env.observation_spec["observation"].shape[-1], env.action_spec.n
network = MLP(senses, actions, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys=["logits"],
    distribution_class=torch.distributions.Categorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(senses, 1, num_cells=[64, 64]))
ppo = ClipPPOLoss(actor, critic, entropy_coeff=0.01, normalize_advantage=True)
ppo.make_value_estimator(gamma=1.0, lmbda=0.9)
optimiser = torch.optim.Adam(ppo.parameters(), lr=3e-3)

show("random", worlds, "random", EPISODES)
show("reference", worlds, "reference", EPISODES)
show("before", worlds, drawing_from(network), EPISODES)
frames = WORLDS * STEPS
collector = Collector(env, actor, frames_per_batch=frames, auto_register_policy_transforms=False)
for batch in track(islice(collector, ITERATIONS), "Training", ITERATIONS, transient=True):
    with torch.no_grad():
        steps = ppo.value_estimator(batch).reshape(-1)
    for _ in range(3):
        for chosen in torch.randperm(frames).split(2048):
            losses = ppo(steps[chosen])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
show("after", worlds, drawing_from(network), EPISODES)
collector.shutdown()
