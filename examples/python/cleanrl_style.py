"""PPO in one file, in the manner of CleanRL. The three lines that are marked record it."""

import argparse
import time

import gymnasium
import torch
from torch import nn

import isaaclab_bench

ROLLOUT, EPOCHS, MINIBATCHES = 64, 4, 4
GAMMA, LAMBDA, CLIP = 0.95, 0.95, 0.2


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


class Agent(nn.Module):
    def __init__(self, observations, actions):
        super().__init__()
        self.seen = torch.as_tensor(observations, dtype=torch.float32)
        self.actor, self.critic = network(self.seen.shape[1], actions), network(self.seen.shape[1], 1)
        self.log_std = nn.Parameter(torch.zeros(actions))
        self.optimizer = torch.optim.Adam(self.parameters(), lr=2e-3)

    def policy(self, observations):
        return torch.distributions.Normal(self.actor(observations), self.log_std.exp())

    @torch.no_grad()
    def rollout(self, envs):
        steps = []
        for _ in range(ROLLOUT):
            policy = self.policy(self.seen)
            actions = policy.sample()
            observations, rewards, terminated, truncated, _ = envs.step(actions.numpy())
            outcome = (torch.as_tensor(each, dtype=torch.float32) for each in (rewards, terminated | truncated))
            steps.append((self.seen, actions, policy.log_prob(actions).sum(1), *outcome))
            self.seen = torch.as_tensor(observations, dtype=torch.float32)
        seen, actions, log_probs, rewards, done = map(torch.stack, zip(*steps, strict=True))
        values = self.critic(torch.cat([seen, self.seen[None]])).squeeze(2)
        advantages, running = torch.zeros_like(rewards), 0.0
        for t in reversed(range(ROLLOUT)):
            discount = GAMMA * (1 - done[t])
            advantages[t] = running = rewards[t] / 10 + discount * (values[t + 1] + LAMBDA * running) - values[t]
        return [each.flatten(0, 1) for each in (seen, actions, log_probs, advantages, advantages + values[:-1])]

    def update(self, batch):
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(batch[0])).chunk(MINIBATCHES):
                seen, actions, log_probs, advantages, returns = (each[rows] for each in batch)
                advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
                ratio = (self.policy(seen).log_prob(actions).sum(1) - log_probs).exp()
                gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
                self.optimizer.zero_grad()
                ((self.critic(seen).squeeze(1) - returns).square().mean() / 2 - gain).backward()
                self.optimizer.step()


def make_envs(env_id, num_envs):
    return gymnasium.vector.SyncVectorEnv([lambda: gymnasium.make(env_id)] * num_envs, autoreset_mode="SameStep")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env_id", default="Pendulum-v1")
    parser.add_argument("--num_envs", type=int, default=64)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    envs = make_envs(args.env_id, args.num_envs)
    agent = Agent(envs.reset(seed=args.seed)[0], envs.single_action_space.shape[0])

    with isaaclab_bench.record(envs, library="cleanrl", output="out", seed=args.seed) as run:  # 1
        start = time.perf_counter()
        for _ in range(args.iterations):
            agent.update(agent.rollout(run.env))  # 2
            run.iteration()  # 3
        print(f"SPS: {args.iterations * ROLLOUT * args.num_envs / (time.perf_counter() - start):.0f}")
    envs.close()


if __name__ == "__main__":
    main()
