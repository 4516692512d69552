# 中文示例：用内置的演示服务回答一份中文员工手册的问题，比较不同并发和缓存下的速度与质量。
# 答案是真实检索出来的，生成速度是模拟的。
language: zh                        # 报告用中文
golden: ../golden/handbook.zh.jsonl
target:
  kind: demo
  corpus: ../golden/handbook.zh.corpus.jsonl
load:
  passes: 2                         # 每个问题问两遍
  think_time: 20ms                  # 每位用户收到回复后的停顿
stream: true
matrix:                             # 每种组合各测一次
  load.concurrency: [8, 32]
  cache.mode: [bypass, warm]        # 绕过缓存；或先把缓存预热
good: {ttft_ms: 800}                # 答对且首字延迟不超过此值，才计入有效 QPS
slo:                                # 速度和质量要一起看
  - ttft_ms.p95 <= 5000
  - hallucination_rate <= 20%
  - faithfulness >= 85%
  - coverage >= 55%
